package server

import (
	"context"
	"errors"
	"time"

	"bridgecheck/impl/store"
	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

// watch finds what this process is not told of: other processes' writes, and
// jobs that a sweep has failed. While nobody commits, it reads only the data version.
func (s *Server) watch(ctx context.Context) {
	tick := time.NewTicker(s.limits.Watch)
	defer tick.Stop()
	var seen outlook
	seenVersion, failing := int64(-1), false
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		version, err := s.db.DataVersion()
		if err == nil && version != seenVersion {
			var now outlook
			if now, err = s.look(); err == nil {
				if now != seen && (now.ready || now.expired) {
					signal(s.wake)
				}
				seen, seenVersion = now, version
			}
		}
		if s.haltIfDisplaced(err) {
			s.closeDatabase()
			return
		}
		if err != nil && !failing {
			s.log.Error("cannot watch the database; retrying", "error", err)
		}
		failing = err != nil
	}
}

// haltIfDisplaced ends the executor and all waits if err says that the database's files are no longer in place.
// The routes stay, to report it. A process that exited would be restarted on a new or older database, and nobody would notice.
func (s *Server) haltIfDisplaced(err error) bool {
	if displaced(err) && s.serving.Err() == nil {
		s.log.Error("halted: stop this server, put the database that you want in place, and start it again", "error", err)
		s.halt(err)
	}
	return displaced(err)
}

func displaced(err error) bool { return errors.As(err, new(*store.DisplacedError)) }

// outlook is what could give an idle executor work. A poll is itself a commit,
// so waking on the data version alone would keep the executor waking itself.
type outlook struct {
	ready, expired                   bool
	lastJob, leases, attempts, epoch int64
}

// look reads the outlook, and wakes the requests whose jobs have ended.
func (s *Server) look() (o outlook, err error) {
	awaited := s.waiters.jobs()
	err = s.db.Read(func(tx *store.Tx) error {
		row := tx.Row(`SELECT
				EXISTS (SELECT 1 FROM bridge_ranked) OR EXISTS (SELECT 1 FROM bridge_waiting WHERE lane = 'unsorted')
					OR EXISTS (SELECT 1 FROM bridge_ended_registrations),
				EXISTS (SELECT 1 FROM bridge_leases WHERE expires <= ?),
				(SELECT max(seq) FROM brain_bridge_jobs), (SELECT count(*) FROM bridge_leases), attempts, epoch
			FROM bridge_counters, brain_control_plane_authority_v1`, time.Now().Unix())
		o = outlook{row.Bool(0), row.Bool(1), row.Int(2), row.Int(3), row.Int(4), row.Int(5)}
		for _, id := range awaited {
			if wire.Terminal(protocol.JobState(tx.Row(`SELECT state FROM brain_bridge_jobs WHERE id = ?`, id).Text(0))) {
				s.waiters.notify(id, nil)
			}
		}
		return nil
	})
	return o, err
}
