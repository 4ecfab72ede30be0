package agents

// A Reason says, in a short fixed word, why a stop does not hold some work of an agent's.
type Reason string

// The reasons.
const (
	OtherUser Reason = "other-user"
	OpenCall  Reason = "mcp-call"
	Elsewhere Reason = "elsewhere"
	Unsure    Reason = "unsure"
	Watched   Reason = "watched"
	Unseen    Reason = "unseen"
)

// Explain says what the work is, and what its machine's owner can do about it.
func (r Reason) Explain() string {
	switch r {
	case OtherUser:
		return "it runs as another user, so only that user or root can suspend it"
	case OpenCall:
		return "a call to an MCP server is open, and the server works on until it ends or is cancelled"
	case Elsewhere:
		return "only its client is here: end the work in its container, on its host or in its server"
	case Unsure:
		return "it may be an agent's or a person's, so it is not signalled: suspend or end it by hand"
	case Watched:
		return "its terminal server, shell or debugger would undo a suspension or act on it: end it by hand, or with meshd stop --kill"
	case Unseen:
		return "meshd cannot see this agent's commands: interrupt its turn"
	}
	return "a later meshd says that it is not held"
}
