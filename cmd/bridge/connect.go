package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/pause"
	"bridgecheck/impl/session"
	"bridgecheck/impl/site"
)

// startupGrace lets a command follow "bridge serve &" at once, and lets one server announce itself after another has gone.
const startupGrace = 3 * time.Second

// address is the flag of each command that talks to a server.
type address struct {
	URL string `env:"BRIDGE_URL" placeholder:"URL" help:"The server. The default is the one that serves --db."`
}

// find returns the server's URL, and whether it is on this machine.
func (a address) find(g *globals) (found string, local bool, err error) {
	if a.URL == "" {
		for deadline := time.Now().Add(startupGrace); ; {
			if found, err = site.Of(g.DB).URL(); !errors.Is(err, fs.ErrNotExist) {
				return found, true, err
			}
			if time.Now().After(deadline) || pause.Sleep(g.ctx, 20*time.Millisecond) != nil {
				return "", false, fmt.Errorf("no server is serving %s: start bridge serve, or pass --db or --url", g.DB)
			}
		}
	}
	parsed, err := url.Parse(a.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", false, usageError{errors.New("--url must look like http://HOST:PORT or https://HOST")}
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return a.URL, ip.IsLoopback() || parsed.Hostname() == "localhost", nil
}

// transport finds the server and the client token. The token in the file never leaves this machine.
func (a address) transport(g *globals) (*client.HTTP, error) {
	found, local, err := a.find(g)
	if err != nil {
		return nil, err
	}
	token := secret("BRIDGE_TOKEN")
	if token == "" && !local {
		return nil, errors.New("set BRIDGE_TOKEN to reach a server on another machine")
	}
	if token == "" {
		if token, err = site.Of(g.DB).Token(); err != nil {
			return nil, fmt.Errorf("no token: set BRIDGE_TOKEN, or pass the server's --db (%w)", err)
		}
	}
	return client.NewHTTP(found, token), nil
}

// secret reads a token. Tokens have no flag, because other users can see a command line.
func secret(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// waiting is the flags of each command that submits jobs.
type waiting struct {
	address
	Wait uint32 `default:"200" placeholder:"SECONDS" help:"How long to wait before exiting as pending (default ${default}). The command ends within a second of that."`
}

func (w waiting) client(g *globals) (*client.Client, error) { return w.bounded(g, w.Wait) }

// checkedClient makes the health check at once, so that a server that is not there costs no retries.
func (w waiting) checkedClient(g *globals) (*client.Client, error) {
	c, err := w.client(g)
	if err == nil {
		_, err = c.Health(g.ctx)
	}
	return c, err
}

// bounded finds the server. From now on the command waits for jobs for so many seconds, and all else that it does ends soon after.
func (a address) bounded(g *globals, seconds uint32) (*client.Client, error) {
	var deadline session.Deadline
	g.ctx, deadline = session.WaitFor(g.ctx, time.Duration(seconds)*time.Second)
	transport, err := a.transport(g)
	return deadline.Client(transport), err
}
