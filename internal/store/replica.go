package store

import (
	"context"
	"database/sql"
	"net/netip"
	"net/url"
	"strings"
)

// Join makes the store a replica of a fleet under the given id, unless it has one
// already, and returns its id. The live records and the runs that it holds become that replica's.
func (s *Store) Join(ctx context.Context, newID string) (id string, err error) {
	// One that has joined takes no lock, so a server can start while another program is writing.
	id, err = replicaID(ctx, s.reads)
	if err != nil || id != "" {
		return id, s.advise(err)
	}
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		id, err = replicaID(ctx, tx)
		if err != nil || id != "" {
			return err
		}
		id = newID
		if _, err := tx.ExecContext(ctx, "INSERT INTO replica (id) VALUES (?)", id); err != nil {
			return err
		}
		return adopt(ctx, tx, id)
	})
	return id, err
}

func adopt(ctx context.Context, tx *sql.Tx, replica string) error {
	var upstreams []string
	const query = "SELECT DISTINCT upstream FROM records WHERE source = 'live'"
	err := scan(ctx, tx, query, nil, func(rows *sql.Rows) error {
		upstreams = append(upstreams, "")
		return rows.Scan(&upstreams[len(upstreams)-1])
	})
	if err != nil {
		return err
	}
	for _, upstream := range upstreams {
		for _, change := range []string{
			`UPDATE records SET replica = ?1, upstream = ?2,
				record = iif(json_valid(record), json_set(record, '$.replica', ?1, '$.upstream', ?2), record)
				WHERE source = 'live' AND upstream = ?3 AND replica = ''`,
			"UPDATE rollups SET replica = ?1, upstream = ?2 WHERE upstream = ?3 AND replica = ''",
		} {
			if _, err := tx.ExecContext(ctx, change, replica, FleetName(upstream, replica), upstream); err != nil {
				return err
			}
		}
	}
	const firstRevisions = "INSERT INTO run_revisions (id, replica, revision) SELECT id, ?, 1 FROM runs"
	_, err = tx.ExecContext(ctx, firstRevisions, replica)
	return err
}

// replicaID is empty for a store that has joined no fleet.
func replicaID(ctx context.Context, db querier) (id string, err error) {
	err = db.QueryRowContext(ctx, "SELECT coalesce(max(id), '') FROM replica").Scan(&id)
	return id, err
}

// FleetName is an upstream's name in a fleet. A loopback address means another
// engine on each replica, so it gets the replica's id. No two names become one.
func FleetName(upstream, replica string) string {
	host := (&url.URL{Host: upstream}).Hostname()
	address, err := netip.ParseAddr(host)
	switch {
	case host == "127.0.0.1":
		return replica + strings.TrimPrefix(upstream, host)
	case strings.EqualFold(host, "localhost"), err == nil && (address.IsLoopback() || address.IsUnspecified()):
		return replica + "." + strings.NewReplacer("[", "", "]", "").Replace(upstream)
	}
	return upstream
}
