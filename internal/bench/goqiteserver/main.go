// Command goqiteserver is goqite behind the smallest server that does what bridge serve does for a
// client: POST stores a job, and is answered once the one consumer has run it, durably. A job is one insert.
//
// Its argument is the SQL that prepares the file $BRIDGE_DB. It announces its address as bridge serve does.
package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"maragu.dev/goqite"
	"modernc.org/sqlite"

	"bridgecheck/impl/site"
)

type server struct {
	db      *sql.DB
	queue   *goqite.Queue
	wake    chan struct{} // It spares the consumer goqite's polling interval.
	waiting sync.Map      // From a job's ID to the channel for its result.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	path := os.Getenv("BRIDGE_DB")
	_, _ = sqlite.Fdatasync(true) // As the bridge does.
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String())
	check(err)
	db.SetMaxOpenConns(1) // As goqite's README advises.
	_, err = db.Exec(os.Args[1] + `CREATE TABLE results (job TEXT PRIMARY KEY, body TEXT NOT NULL);`)
	check(err)
	s := &server{db: db, queue: goqite.New(goqite.NewOpts{DB: db, Name: "jobs", Timeout: 3 * time.Minute}), wake: make(chan struct{}, 1)}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go s.consume()
	go func() { check(http.Serve(listener, s)) }()
	withdraw, err := site.Of(path).Announce("http://" + listener.Addr().String())
	check(err)
	<-stopped.Done()
	withdraw()
}

// ServeHTTP passes goqite no context that can be cancelled, which would cost it a goroutine a statement.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	check(err)
	id, result := rand.Text(), make(chan int64, 1)
	s.waiting.Store(id, result)
	check(s.queue.Send(context.Background(), goqite.Message{Body: append([]byte(id+" "), body...)}))
	select {
	case s.wake <- struct{}{}:
	default:
	}
	fmt.Fprintf(w, `{"row":%d}`, <-result)
}

func (s *server) consume() {
	for {
		message, err := s.queue.Receive(context.Background())
		check(err)
		if message == nil {
			<-s.wake
			continue
		}
		id, body, _ := strings.Cut(string(message.Body), " ")
		inserted, err := s.db.Exec(`INSERT INTO results VALUES (?, ?)`, id, body)
		check(err)
		row, err := inserted.LastInsertId()
		check(err)
		check(s.queue.Delete(context.Background(), message.ID))
		result, _ := s.waiting.LoadAndDelete(id)
		result.(chan int64) <- row
	}
}
