// Empty does nothing: it is the least that a Go program can cost.
package main

func main() {}
