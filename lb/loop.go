package lb

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/internal/accept"
)

// acceptBatch limits how many clients are accepted in a row, so that a flood does not stall the open connections.
const acceptBatch = 32

// yieldInterval is shorter than the 10 ms after which the Go runtime preempts a goroutine. Each preemption in a system
// call makes the runtime's monitor thread poll rapidly for a while, which would add a tenth to the loop's CPU time.
const yieldInterval = 4 * time.Millisecond

// listenerEvents is edge-triggered, so that the loop does not spin while accepting fails.
const listenerEvents = unix.EPOLLIN | unix.EPOLLET

// loop serves all connections of one listener on one goroutine. No system call on a connection blocks. This takes much
// less CPU time than two goroutines and two net.Conn values for each connection.
type loop struct {
	balancer      *Balancer
	listener      syscall.RawConn
	listenerToken token
	warnings      *accept.Warnings
	poller        *poller
	relay         *relay

	// mu guards the fields below and every connection, because Disconnect runs on another goroutine.
	mu        sync.Mutex
	endpoints map[token]*endpoint
	serial    int32
}

func newLoop(b *Balancer, listener *net.TCPListener) (*loop, error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	l := &loop{balancer: b, listener: raw, warnings: accept.NewWarnings(b.log), endpoints: map[token]*endpoint{}}
	l.poller, err = newPoller()
	if err != nil {
		return nil, err
	}
	l.relay, err = newRelay()
	if err != nil {
		l.poller.close()
		return nil, err
	}
	closedErr := raw.Control(func(fd uintptr) {
		l.listenerToken = token{fd: int32(fd)}
		err = l.poller.add(l.listenerToken, listenerEvents)
	})
	if err := errors.Join(closedErr, err); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// run handles events until ctx is done, and then returns nil. It returns an error if the listener is closed before that.
func (l *loop) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, l.poller.interrupt)()
	nextTick := time.Now()
	yielded := time.Now()
	for ctx.Err() == nil {
		events, err := l.poller.wait(nextTick)
		if err != nil {
			return err
		}
		shouldAccept := l.handle(events)
		now := time.Now()
		if now.Sub(yielded) > yieldInterval {
			yielded = now
			runtime.Gosched()
		}
		if now.After(nextTick) {
			nextTick = alignedAfter(now, l.balancer.timeouts.tick)
			l.checkConnections(now)
			// This retries after a failure, and finds out if the listener was closed. Neither causes an event.
			shouldAccept = true
		}
		if !shouldAccept {
			continue
		}
		if err := l.listener.Control(l.acceptClients); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// alignedAfter returns the next multiple of an interval. The loops of an idle process then tick together, and wake the Go
// runtime only once.
func alignedAfter(now time.Time, interval time.Duration) time.Time {
	return now.Add(interval - time.Duration(now.UnixNano())%interval)
}

// handle passes events to their connections. It reports whether the listener had an event.
func (l *loop) handle(events []unix.EpollEvent) (listenerIsReady bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		socket := token{event.Fd, event.Pad}
		if e := l.endpoints[socket]; e != nil {
			e.connection.handle(e, event.Events)
		} else if socket == l.listenerToken {
			listenerIsReady = true
		}
	}
	return listenerIsReady
}

func (l *loop) acceptClients(listener uintptr) {
	for range acceptBatch {
		fd, client, err := acceptSocket(int(listener))
		switch {
		case errors.Is(err, unix.EAGAIN):
			return
		case errors.Is(err, unix.ECONNABORTED):
		case err != nil:
			l.warnings.Failed(err)
			return
		case l.shouldDrop(fd):
			unix.Close(fd)
		default:
			l.open(fd, l.balancer.admit(client))
		}
	}
	// Ask for another event if more clients are waiting. If this fails, the next tick accepts them.
	_ = l.poller.change(l.listenerToken, listenerEvents)
}

// shouldDrop reports whether a new socket must be closed to save descriptors, and logs a warning if so.
func (l *loop) shouldDrop(fd int) bool {
	open := l.balancer.open.Load()
	drop := accept.ShouldDrop(fd, open)
	if drop {
		l.warnings.Dropped(open)
	}
	return drop
}

func (l *loop) open(client int, candidates []member) {
	l.mu.Lock()
	defer l.mu.Unlock()
	newConnection(l, client, candidates).dialNext()
}

// register makes e the owner of a socket. The poller does not watch the socket yet.
func (l *loop) register(e *endpoint, fd int) {
	l.serial++
	e.token = token{int32(fd), l.serial}
	e.watched = 0
	l.endpoints[e.token] = e
}

// watch sets the events that the poller reports for an endpoint.
func (l *loop) watch(e *endpoint, events uint32) error {
	before := e.watched
	e.watched = events
	switch before {
	case events:
		return nil
	case 0:
		return l.poller.add(e.token, events)
	}
	return l.poller.change(e.token, events)
}

// closeSocket closes the socket of an endpoint, if it has one.
func (l *loop) closeSocket(e *endpoint) {
	if l.endpoints[e.token] == e {
		delete(l.endpoints, e.token)
		unix.Close(e.fd())
	}
}

func (l *loop) checkConnections(now time.Time) {
	l.eachConnection(func(c *connection) { c.check(now) })
}

func (l *loop) closeConnections() { l.eachConnection((*connection).close) }

func (l *loop) eachConnection(visit func(*connection)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.endpoints {
		if e == &e.connection.client {
			visit(e.connection)
		}
	}
}

func (l *loop) close() {
	l.closeConnections()
	l.relay.close()
	l.poller.close()
}
