// Package steer is the vocabulary of steering, and its decisions: what each
// kind of line does ([Kind.Traits]), whether a line is in force and for which
// sessions ([Force]), what a stop does ([Stopping]), whom it is due to ([Audience]), how it reads
// ([Message.Label]) and what happens at the end of a turn ([Around]).
//
// It is pure: it has no files, clock, keys or goroutines. It takes on trust
// that the messages given to it count on this machine and are addressed to it;
// package admission decides that. Instants are Unix milliseconds.
package steer
