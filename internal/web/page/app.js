// The server decides and words everything (board.go). This draws it, sends
// orders, and takes it all away as soon as it may be out of date.

const $ = (id) => document.getElementById(id);
const LISTS = ['warnings', 'stops', 'requests', 'attention', 'machines', 'sessions', 'steers'];
// The server speaks every second, and takes three to find that its daemon is stuck.
const SILENCE = 5000;
const DOUBLE_TAP = 500;
const KEY = location.pathname + 'token';
const FORGET = { button: 'Forget', question: 'Forget the token on this device?', effect: 'This page can then stop nothing until it is given the link again.' };

let offered = ''; // a token that is not in the storage: it has yet to be accepted, or the storage is off
let stream; // ends the open stream
let latest; // names the last steer
let recent; // the board's history, as text
let more; // the path of a longer one, which is shown in its place
let asked; // the action that the dialog is about
let opener; // the button that opened it
let guard; // the timer that lets it be confirmed
// The stop is offered even while there is no board.
let brake = {
  button: 'Stop all', question: 'Stop every agent that obeys this machine?', effect: 'Every tool call waits, and running commands are suspended.',
  readers: '(it may go to the team)', order: { kind: 'stop', to: 'all' },
};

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

// The focus goes back to a control, or to the verdict if that has gone.
function refocus(control) {
  if (control === document.body || control.closest('dialog')) return;
  (control.offsetParent ? control : $('answer')).focus({ preventScroll: true });
}

function drawButton(button, action) {
  put(button, action?.button);
  button.hidden = !action;
  button.onclick = () => {
    opener = button;
    if (action.more) showMore(action.more);
    else if (action.story) tell(action);
    else ask(action);
  };
}

// Rows keep their elements from one board to the next.
function drawList(list, rows = []) {
  const old = new Map([...list.children].map((item) => [item.dataset.key, item]));
  const keys = new Set(rows.map((row) => row.key));
  for (const [key, item] of old) if (!keys.has(key)) item.remove();
  rows.forEach((row, i) => {
    const item = old.get(row.key) ?? $('row').content.firstElementChild.cloneNode(true);
    Object.assign(item.dataset, { key: row.key, tone: row.tone ?? '' });
    for (const part of ['title', 'aside', 'alert', 'note', 'detail', 'code', 'label']) put(item.querySelector('.' + part), row[part]);
    put(item.querySelector('.time'), clock(row.time));
    item.querySelectorAll('button').forEach((button, n) => {
      const action = [row.action, row.other][n];
      drawButton(button, action);
      button.setAttribute('aria-label', action?.question.replace(/\?$/, '') ?? '');
    });
    if (list.children[i] !== item) list.insertBefore(item, list.children[i] ?? null);
  });
}

function draw(board, link) {
  const { verdict } = board;
  const focused = document.activeElement;
  document.body.dataset.link = link;
  document.title = `${verdict.title} · meshd`;
  put($('link'), link);
  put($('who'), board.who);
  $('verdict').dataset.tone = verdict.tone;
  put($('answer'), verdict.title);
  put($('detail'), verdict.detail);
  $('meter').replaceChildren(...(board.meter ?? []).map((tone) => {
    const segment = document.createElement('i');
    segment.dataset.tone = tone;
    return segment;
  }));
  put($('outcome'), board.latest?.detail && `${clock(board.latest.time)} · ${board.latest.detail}`);
  if (board.latest) {
    if (latest && latest !== board.latest.key) put($('notice'));
    latest = board.latest.key;
  }
  for (const name of LISTS) drawList($(name), board[name] ?? []);
  const past = JSON.stringify(board.history);
  if (!more || !past) drawList($('history'), board.history ?? []);
  else if (past !== recent) showMore(more);
  recent = past;
  for (const section of document.querySelectorAll('.list')) section.hidden = link !== 'Live';
  const controls = board.controls ?? [brake];
  [brake] = controls;
  [...$('controls').children].forEach((button, n) => drawButton(button, controls[n]));
  $('stop').classList.toggle('danger', verdict.tone !== 'stopped');
  $('controls').hidden = link === 'Locked';
  $('unlock').hidden = link !== 'Locked';
  $('forget').hidden = !token();
  refocus(focused);
}

function blank(link, tone, title, detail) {
  draw({ verdict: { tone, title, detail } }, link);
}

function lock(why = 'Open the link that meshd web prints, or paste it here.') {
  $('ask').close();
  $('reader').close();
  blank('Locked', 'plain', 'This page needs its token', why);
}

function saved() {
  try {
    return localStorage.getItem(KEY) ?? '';
  } catch {
    return '';
  }
}

// The storage is read at each use, so that what one tab forgets no other can send.
const token = () => offered || saved();

function save(value) {
  try {
    if (value) localStorage.setItem(KEY, value);
    else localStorage.removeItem(KEY);
    offered = '';
  } catch {
    offered = value; // With the storage off, it lasts as long as the page.
  }
}

// An error has what meshd said, if it was meshd that answered and not a proxy.
async function call(path, options) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${token()}`, 'Content-Type': 'application/json' } });
  if (response.ok) return response;
  const { error, hint } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(), { status: response.status, said: error && (hint ? `${error} (${hint})` : error) });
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
      if (done || signal.aborted) return {};
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, SILENCE);
      const lines = (rest + value).split('\n');
      rest = lines.pop();
      const data = lines.findLast((line) => line.startsWith('data: '));
      if (data && offered) save(offered);
      if (data) draw(JSON.parse(data.slice(6)), 'Live');
    }
  } finally {
    clearTimeout(watchdog);
    abort();
  }
}

// A hidden page is blanked too: a phone freezes it, and would wake up showing the past.
async function connect() {
  stream?.abort();
  if (!token()) return lock();
  blank('Connecting', 'plain', 'Connecting…');
  if (document.hidden) return;
  const { signal } = (stream = new AbortController());
  while (!signal.aborted) {
    const { status, said } = await listen(signal).catch((error) => error);
    if (signal.aborted) return;
    if (said && (status === 401 || status === 403)) return refused();
    const [title, cause] = !navigator.onLine ? ['This device is offline', 'It has no network']
      : status ? ['Cannot reach meshd', said ?? `The proxy in front of it answers ${status}`]
        : ['Cannot reach meshd', 'The network or meshd is down'];
    blank('Offline', 'unsure', title, `${cause}, so this page cannot tell whether anything is stopped. It keeps trying.`);
    await new Promise((wake) => setTimeout(wake, 1000));
  }
}

// A token that is refused never takes the place of the saved one.
function refused() {
  const other = offered && saved() && offered !== saved();
  offered = '';
  if (!other) return lock('That token is not the page’s, or has been replaced. Run meshd web for the link.');
  put($('notice'), 'The token of that link is not the page’s, or has been replaced. The saved one is kept.');
  connect();
}

async function showMore(path) {
  more = path;
  try {
    const rows = await (await call(path)).json();
    const focused = document.activeElement;
    if (more === path && recent) drawList($('history'), rows);
    refocus(focused);
  } catch (error) {
    more = '';
    drawList($('history'), [...JSON.parse(recent ?? '[]'), { key: 'failed', alert: error.said ?? 'No answer from meshd. Try again.' }]);
  }
}

async function tell({ question, story }) {
  put($('story-title'), question);
  put($('story'), 'Asking the team…');
  $('reader').showModal();
  // A machine that does not know this device's time zone answers in UTC.
  const text = await call(`${story}?zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`)
    .catch(() => call(story)).then((response) => response.text()).catch((error) => error.said ?? 'No answer from meshd. Try again.');
  if ($('story-title').textContent === question) put($('story'), text);
}

function ask(action) {
  asked = action;
  put($('question'), action.question);
  put($('effect'), action.effect);
  drawList($('items'), action.items);
  put($('readers'), action.readers);
  put($('go'), action.button);
  put($('cancel'), 'Cancel');
  put($('error'));
  put($('notice'));
  $('text').value = '';
  $('why').hidden = !action.readers;
  $('go').className = action.order?.kind === 'stop' ? 'danger' : 'strong';
  // The second tap of a double tap must not answer the question.
  $('go').disabled = $('cancel').disabled = true;
  clearTimeout(guard);
  guard = setTimeout(() => ($('go').disabled = $('cancel').disabled = false), DOUBLE_TAP);
  $('ask').showModal();
}

$('confirm').onsubmit = async (event) => {
  event.preventDefault();
  const action = asked;
  if (action === FORGET) {
    save('');
    return connect();
  }
  // The dialog may be closed meanwhile, so the page says it too.
  const say = (text) => {
    put($('notice'), text);
    if (asked === action) put($('error'), text);
  };
  say(`Sending “${action.button}”… It can no longer be cancelled.`);
  put($('cancel'), 'Close');
  $('cancel').focus();
  $('go').disabled = true;
  try {
    await call('board', { method: 'POST', body: JSON.stringify({ ...action.order, text: $('text').value }), signal: AbortSignal.timeout(15000) });
    say(document.body.dataset.link === 'Live' ? '' : `“${action.button}” was sent, but this page cannot tell what became of it.`);
    if (asked === action) $('ask').close();
  } catch (error) {
    say(error.said ?? `No answer from meshd, so “${action.button}” may NOT have been sent. Try again.`);
    if (asked === action) $('go').disabled = false;
  }
};

$('ask').onclose = $('reader').onclose = () => refocus(opener);
$('cancel').onclick = () => $('ask').close();
$('forget').onclick = () => {
  opener = $('forget');
  ask(FORGET);
};
$('unlock').onsubmit = (event) => {
  event.preventDefault();
  const text = visible($('token').value);
  $('token').value = '';
  offered = text.includes('#') ? tokenIn(text) : text.replace(/^token=/, '');
  if (offered) connect();
  else lock('There is no token in that. Run meshd web for the link.');
};

// A token is printable ASCII. Chats and mail add characters that cannot be seen.
const visible = (text) => text.replace(/[^!-~]/g, '');
const tokenIn = (link) => visible(new URLSearchParams(link.slice(link.indexOf('#') + 1)).get('token') ?? '');

// The token leaves the address bar, where a screenshot or a shared link would carry it.
function start() {
  offered = tokenIn(location.hash) || offered;
  history.replaceState(null, '', location.pathname);
  connect();
}

addEventListener('hashchange', start);
addEventListener('storage', ({ key }) => (key === KEY || key === null) && connect());
for (const event of ['online', 'offline', 'visibilitychange']) addEventListener(event, connect, true);
start();
