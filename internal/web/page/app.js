// The server decides and words everything (board.go). This draws it, sends
// commands, and takes it all away as soon as it may be out of date.

const $ = (id) => document.getElementById(id);
const LISTS = ['requests', 'machines', 'sessions', 'steers', 'history', 'warnings'];
// The server speaks every second, and takes three to find that its daemon is stuck.
const SILENCE = 5000;

let token = '';
let stream; // ends the open stream
let asked; // the action that the dialog is about
let guard; // the timer that lets it be confirmed

// A text is written only if it differs, so that a screen reader does not say it again.
function put(node, text = '') {
  if (node.textContent !== text) node.textContent = text;
}

function clock(time) {
  if (!time) return '';
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { weekday: today ? undefined : 'short', hour: 'numeric', minute: '2-digit' });
}

// Rows keep their elements, and so the focus, from one board to the next.
function drawList(list, rows) {
  const old = new Map([...list.children].map((item) => [item.dataset.key, item]));
  const keys = new Set(rows.map((row) => row.key));
  for (const [key, item] of old) {
    if (keys.has(key)) continue;
    if (item.contains(document.activeElement)) $('answer').focus({ preventScroll: true });
    item.remove();
  }
  rows.forEach((row, i) => {
    const item = old.get(row.key) ?? $('row').content.firstElementChild.cloneNode(true);
    Object.assign(item.dataset, { key: row.key, tone: row.tone ?? '' });
    for (const part of ['title', 'aside', 'note', 'detail', 'code', 'label']) put(item.querySelector('.' + part), row[part]);
    put(item.querySelector('.time'), clock(row.time));
    item.querySelectorAll('button').forEach((button, n) => {
      const action = [row.action, row.other][n];
      put(button, action?.button);
      button.hidden = !action;
      button.setAttribute('aria-label', action?.question.slice(0, -1) ?? '');
      button.onclick = () => ask(action);
    });
    if (list.children[i] !== item) list.insertBefore(item, list.children[i] ?? null);
  });
}

function draw(board, link) {
  const { verdict } = board;
  document.body.dataset.link = link;
  document.title = `${verdict.title} · meshd`;
  put($('link'), link);
  put($('who'), board.who);
  $('verdict').dataset.tone = verdict.tone;
  put($('answer'), verdict.title);
  put($('detail'), verdict.detail);
  put($('reason'), verdict.note);
  put($('origin'), verdict.aside && `${clock(verdict.time)} · ${verdict.aside}`);
  $('meter').replaceChildren(...(verdict.aside ? board.machines : []).map((machine) => {
    const segment = document.createElement('i');
    segment.dataset.tone = machine.tone;
    return segment;
  }).reverse());
  for (const name of LISTS) drawList($(name), board[name] ?? []);
  for (const section of document.querySelectorAll('.list')) section.hidden = link !== 'Live';
  put($('stop'), board.resumable ? 'Stop all' : 'Stop all agents');
  $('resume').hidden = !board.resumable;
  $('stop').classList.toggle('danger', verdict.tone !== 'stopped');
  $('controls').hidden = $('forget').hidden = !token;
  $('unlock').hidden = !!token;
}

function blank(link, tone, title, detail) {
  draw({ verdict: { tone, title, detail } }, link);
  put($('outcome'));
}

function setToken(value, why = 'Open the link that meshd web prints, or paste it here.') {
  // A token is printable ASCII, and anything else could not go into a header.
  token = /^[ -~]*$/.test(value) ? value : '';
  try {
    if (token) localStorage.setItem(location.pathname + 'token', token);
    else localStorage.removeItem(location.pathname + 'token');
  } catch { /* With storage off, it lasts as long as the page. */ }
  if (!token) $('ask').close();
  connect(why);
}

async function call(path, options) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' } });
  if (response.ok) return response;
  if (response.status === 401 || response.status === 403) setToken('', 'That token is not the page’s, or has been replaced. Run meshd web for the link.');
  const { error, hint } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(), { said: error && (hint ? `${error} (${hint})` : error) });
}

async function listen(signal) {
  const attempt = new AbortController();
  const abort = () => attempt.abort();
  let watchdog = setTimeout(abort, 2 * SILENCE);
  signal.addEventListener('abort', abort, { signal: attempt.signal });
  try {
    const reader = (await call('board', { signal: attempt.signal })).body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ''; ;) {
      const { value, done } = await reader.read();
      if (done || signal.aborted) return;
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, SILENCE);
      const lines = (rest + value).split('\n');
      rest = lines.pop();
      const latest = lines.findLast((line) => line.startsWith('data: '));
      if (latest) draw(JSON.parse(latest.slice(6)), 'Live');
    }
  } finally {
    clearTimeout(watchdog);
    abort();
  }
}

// A hidden page is blanked too: a phone freezes it, and would wake up showing the past.
async function connect(why) {
  stream?.abort();
  if (!token) return blank('Locked', 'plain', 'This page needs its token', why);
  blank('Connecting', 'plain', 'Connecting…');
  if (document.hidden) return;
  const { signal } = (stream = new AbortController());
  while (!signal.aborted) {
    const said = await listen(signal).catch((error) => error.said);
    if (signal.aborted) return;
    blank('Offline', 'unsure', 'Lost the daemon',
      `${said ?? 'This page cannot reach meshd'}, so it cannot tell whether anything is stopped. It keeps trying.`);
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}

function ask(action) {
  asked = action;
  put($('question'), action.question);
  put($('effect'), action.effect);
  put($('go'), action.button);
  put($('error'));
  put($('outcome'));
  $('text').value = '';
  $('why').hidden = ['lift', 'allow'].includes(action.kind);
  $('go').className = action.kind === 'stop' ? 'danger' : 'strong';
  // A double tap must not release the brake.
  $('go').disabled = action.kind !== 'stop';
  clearTimeout(guard);
  guard = setTimeout(() => ($('go').disabled = false), 400);
  $('ask').showModal();
}

// A stop of everything is followed by the board. Any other command gets one sentence.
function outcome(report) {
  const unsure = report.machines.filter((m) => m.state !== 'confirmed' || m.warning);
  const why = unsure.map((m) => ` ${m.name}: ${m.reason || m.warning || 'no answer yet'}.`).join('');
  const confirmed = report.machines.filter((m) => m.state === 'confirmed').length;
  return `At ${clock(Date.now())}, ${confirmed} of ${report.machines.length} confirmed the ${report.kind}.${why}`;
}

$('confirm').onsubmit = async (event) => {
  event.preventDefault();
  const action = asked;
  const { kind, to } = action;
  const followed = kind === 'stop' && to === 'all';
  const text = $('text').value;
  const [path, body] = ['allow', 'deny'].includes(kind)
    ? ['requests/' + encodeURIComponent(to), { answer: kind, text }]
    : ['steers', { kind, to, text, timeout: followed ? '0' : '' }];
  clearTimeout(guard);
  $('go').disabled = true;
  try {
    const report = await (await call('api/v1/' + path, { method: 'POST', body: JSON.stringify(body), signal: AbortSignal.timeout(15000) })).json();
    if (asked === action) $('ask').close();
    put($('outcome'), followed ? '' : outcome(report));
    if (followed) $('answer').focus();
    else $('outcome').scrollIntoView({ block: 'nearest' });
  } catch (error) {
    put($($('ask').open ? 'error' : 'outcome'), error.said ?? `No answer from meshd, so the ${kind} may NOT have been sent. Try again.`);
  }
  if (asked === action) $('go').disabled = false;
};

$('stop').onclick = () => ask({
  kind: 'stop', to: 'all', button: 'Stop all', question: 'Stop every agent?',
  effect: 'Every tool call waits, and running commands are suspended. After a resume each goes on where it was.',
});
$('resume').onclick = () => ask({
  kind: 'resume', to: 'all', button: 'Resume all', question: 'Let every agent go on?',
  effect: 'This ends every stop and pause, whoever sent it. To end only one, lift it under “In force”.',
});
$('cancel').onclick = () => $('ask').close();
$('forget').onclick = () => setToken('');
$('unlock').onsubmit = (event) => {
  event.preventDefault();
  setToken(tokenIn($('token').value));
  $('token').value = '';
};

function tokenIn(text) {
  const fragment = text.slice(text.indexOf('#') + 1).trim();
  return new URLSearchParams(fragment).get('token') ?? fragment;
}

// The token leaves the address bar, where a screenshot or a shared link would carry it.
function start() {
  let value = tokenIn(location.hash);
  history.replaceState(null, '', location.pathname);
  try {
    value ||= localStorage.getItem(location.pathname + 'token') ?? '';
  } catch { /* as above */ }
  setToken(value);
}

addEventListener('hashchange', start);
document.addEventListener('visibilitychange', () => token && connect());
start();
