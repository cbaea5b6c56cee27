package main

import "testing"

func TestNodeCommands(t *testing.T) { runScripts(t, nil, "nodes") }
