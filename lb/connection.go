package lb

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// phase is the part of its life that a connection is in.
type phase int

const (
	// dialing waits for a backend to accept. Nothing is read from the client yet, so any backend can still be tried.
	dialing phase = iota
	// relaying copies data in one or both directions.
	relaying
	// draining follows the failure of one peer. What it sent earlier, such as an HTTP error, must still reach the other.
	draining
)

// connection is a client's socket and the socket to its backend. It is used only while the loop's lock is held.
type connection struct {
	loop            *loop
	client, backend endpoint
	phase           phase
	// member is the chosen backend, and untried are the ones to try if it does not accept.
	member  member
	untried []member
	// due is the time of the next check for timeouts.
	due          time.Time
	hasKeepAlive bool
}

// endpoint is one of the two sockets of a connection.
type endpoint struct {
	connection *connection
	other      *endpoint
	token      token
	watched    uint32
	// unsent is data that this socket could not take yet. Nothing is read from the other socket until it is sent.
	unsent []byte
	// ending is true once the end of the stream has arrived, possibly behind data that is not read yet.
	ending bool
	// finished is true once nothing more will be read from this socket.
	finished bool
	// bulk is true while this socket delivers enough data for splicing to be faster than copying.
	bulk bool
}

func (e *endpoint) fd() int { return int(e.token.fd) }

func (e *endpoint) shouldRead() bool { return !e.finished && len(e.other.unsent) == 0 }

// wantedEvents returns the events that let the endpoint make progress.
func (e *endpoint) wantedEvents() uint32 {
	var events uint32
	if e.shouldRead() {
		events |= unix.EPOLLIN | unix.EPOLLRDHUP
	}
	if len(e.unsent) > 0 {
		events |= unix.EPOLLOUT
	}
	if events == 0 {
		// epoll always reports errors and hangups. With this flag, it reports them once and not on every call.
		return unix.EPOLLET
	}
	return events
}

func newConnection(l *loop, client int, candidates []member) *connection {
	c := &connection{loop: l, untried: candidates}
	c.client = endpoint{connection: c, other: &c.backend}
	c.backend = endpoint{connection: c, other: &c.client}
	l.register(&c.client, client)
	l.balancer.open.Add(1)
	return c
}

// dialNext starts to connect to the next backend. It closes the connection if none is left.
func (c *connection) dialNext() {
	c.loop.closeSocket(&c.backend)
	for len(c.untried) > 0 {
		c.member = c.untried[0]
		c.untried = c.untried[1:]
		fd, err := dialSocket(c.member.Address)
		if err != nil {
			continue
		}
		c.loop.register(&c.backend, fd)
		c.due = time.Now().Add(c.loop.balancer.timeouts.dial)
		if c.loop.shouldDrop(fd) || c.loop.watch(&c.backend, unix.EPOLLOUT) != nil {
			break
		}
		return
	}
	c.close()
}

// handle does the work that the events of one endpoint allow.
func (c *connection) handle(e *endpoint, events uint32) {
	var err error
	switch {
	case c.phase != dialing:
		err = c.transfer(e, events)
	case events&unix.EPOLLERR != 0 && !hasReceivedData(e.fd()):
		// A backend that has sent something before its error did accept the connection.
		c.dialNext()
		return
	default:
		err = c.startRelaying()
	}
	if err != nil || c.isFinished() || c.watch() != nil {
		c.close()
	}
}

func (c *connection) startRelaying() error {
	c.phase = relaying
	c.untried = nil
	c.due = time.Time{}
	c.member.connections.Add(1)
	disableDelay(c.client.fd())
	disableDelay(c.backend.fd())
	if hasReceivedData(c.client.fd()) {
		return c.forward(&c.client)
	}
	// In some protocols, the backend speaks first.
	sendAck(c.backend.fd())
	return nil
}

// transfer writes to an endpoint and reads from it. It returns an error if the connection cannot continue.
func (c *connection) transfer(e *endpoint, events uint32) error {
	if events&unix.EPOLLERR != 0 {
		c.stopWritingTo(e)
	}
	if len(e.unsent) > 0 && flush(e, 0) != nil {
		c.stopWritingTo(e)
	}
	if !e.shouldRead() || events&(unix.EPOLLIN|unix.EPOLLHUP|unix.EPOLLERR) == 0 {
		return nil
	}
	e.ending = events&unix.EPOLLRDHUP != 0 && events&unix.EPOLLERR == 0
	err := c.forward(e)
	if err == nil && e.ending && e.shouldRead() {
		return c.forward(e)
	}
	return err
}

// forward passes data or the end of the stream from src to the other endpoint. It returns an error if src has failed.
func (c *connection) forward(src *endpoint) error {
	readErr, writeErr := c.loop.relay.move(src.other, src)
	if writeErr != nil {
		c.stopWritingTo(src.other)
	}
	if !errors.Is(readErr, io.EOF) {
		return readErr
	}
	src.finished = true
	c.due = time.Now().Add(c.loop.balancer.timeouts.halfClosed)
	_ = unix.Shutdown(src.other.fd(), unix.SHUT_WR)
	return nil
}

// stopWritingTo ends the direction that leads to a failed endpoint.
func (c *connection) stopWritingTo(failed *endpoint) {
	failed.unsent = nil
	failed.other.finished = true
	if c.phase != draining {
		c.phase = draining
		c.due = time.Now().Add(c.loop.balancer.timeouts.drain)
	}
}

func (c *connection) isFinished() bool { return c.client.finished && c.backend.finished }

func (c *connection) watch() error {
	if err := c.loop.watch(&c.client, c.client.wantedEvents()); err != nil {
		return err
	}
	return c.loop.watch(&c.backend, c.backend.wantedEvents())
}

func (c *connection) close() {
	if c.phase != dialing {
		c.member.connections.Add(-1)
	}
	c.loop.closeSocket(&c.backend)
	c.loop.closeSocket(&c.client)
	c.loop.balancer.open.Add(-1)
}
