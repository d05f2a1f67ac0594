package fleet

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// awayAfter is the silence after which a replica is not waited for.
	awayAfter = 15 * time.Second
	// forgetAfter is the silence after which it is not listed.
	forgetAfter = 7 * 24 * time.Hour
)

// heartbeat is what a replica says of itself. At is on Redis's clock.
type heartbeat struct {
	Process   string    `json:"process"`
	Version   string    `json:"version"`
	Upstreams []string  `json:"upstreams"`
	At        time.Time `json:"at"`
	AheadMS   int64     `json:"ahead_ms"`
	Backlog   int64     `json:"backlog"`
	Epoch     string    `json:"epoch"`
	Read      int64     `json:"read"`
	Skipped   int64     `json:"skipped"`
	// KeyCheck is empty from a release that does not tell it.
	KeyCheck    string   `json:"key_check"`
	Unreachable []string `json:"unreachable,omitempty"`
}

// keyCheck is two bytes of a hash: enough to tell keys apart, and too few to confirm a guess at one.
func keyCheck(key []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("key check"))
	return hex.EncodeToString(mac.Sum(nil)[:2])
}

func (f *Fleet) hasOtherKey(beat heartbeat) bool {
	return beat.KeyCheck != "" && beat.KeyCheck != keyCheck(f.FingerprintKey)
}

// peers is the fleet as of the last report.
type peers struct {
	beats    map[string]heartbeat // by replica, this one included
	epoch    string
	head     int64
	reported bool
}

func (f *Fleet) heartbeat(ctx context.Context) (heartbeat, error) {
	backlog, err := f.Store.CountOwn(ctx, f.published)
	var unreachable []string
	if f.hooks.Unreachable != nil {
		unreachable = f.hooks.Unreachable()
	}
	return heartbeat{
		Unreachable: unreachable,
		Process:     f.process,
		Version:     f.Version,
		Upstreams:   f.Upstreams,
		At:          time.Now().Add(-f.ahead).UTC(),
		AheadMS:     f.ahead.Milliseconds(),
		Backlog:     backlog,
		Epoch:       f.position.Epoch,
		Read:        numberOf(f.position.Entry),
		Skipped:     f.position.Skipped + int64(len(f.unreadRuns)),
		KeyCheck:    keyCheck(f.FingerprintKey),
	}, err
}

// report hears of the other replicas and tells of this one.
func (f *Fleet) report(ctx context.Context) error {
	if err := f.readClock(ctx); err != nil {
		return err
	}
	pipe := f.redis.TxPipeline()
	beats, cancels := pipe.HGetAll(ctx, f.key("replicas")), pipe.SMembers(ctx, f.key("cancels"))
	last, epoch := pipe.XRevRangeN(ctx, f.key("records"), "+", "-", 1), pipe.HGet(ctx, f.key("log"), "epoch")
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	for _, id := range cancels.Val() {
		f.interrupt(id)
	}
	f.epoch, f.head = epoch.Val(), 0
	if len(last.Val()) > 0 {
		f.head = numberOf(last.Val()[0].ID)
	}
	own, err := f.heartbeat(ctx)
	if err != nil {
		return err
	}
	pipe = f.redis.Pipeline()
	for _, gone := range f.hear(beats.Val(), own) {
		pipe.HDel(ctx, f.key("replicas"), gone)
		pipe.HDel(ctx, f.key("log"), "mark:"+gone)
	}
	encoded, _ := json.Marshal(own) // it has only plain fields
	pipe.HSet(ctx, f.key("replicas"), f.Replica, encoded)
	_, err = pipe.Exec(ctx)
	if err == nil {
		f.beats[f.Replica], f.reported = own, true
	}
	return err
}

// readClock trusts a reading only as far as the time that it took.
func (f *Fleet) readClock(ctx context.Context) error {
	asked := time.Now()
	theirs, err := f.redis.Time(ctx).Result()
	if err != nil {
		return err
	}
	doubt := time.Since(asked) / 2
	ahead := asked.Add(doubt).Sub(theirs)
	f.ahead = min(max(f.ahead, ahead-doubt), ahead+doubt)
	if f.ahead.Abs() > time.Second {
		f.warnOnce("clock", "this machine's clock is "+f.ahead.Abs().Round(time.Millisecond).String()+
			" apart from Redis's; explanations across replicas need their clocks in step, so run NTP on all of them")
	}
	return nil
}

// hear returns the replicas that are to be forgotten. One that Redis has lost is still remembered here.
func (f *Fleet) hear(encoded map[string]string, own heartbeat) (gone []string) {
	if f.beats == nil {
		f.beats = map[string]heartbeat{}
	}
	for id, text := range encoded {
		var beat heartbeat
		if json.Unmarshal([]byte(text), &beat) != nil {
			continue
		}
		if id == f.Replica && f.reported && beat.Process != f.process && beat.At.After(f.beats[id].At) {
			f.warnOnce("twin", "another process is replica "+id+" too: "+
				"give each server a data directory of its own, and not a copy of another's")
		}
		if id != f.Replica && f.hasOtherKey(beat) && own.At.Sub(beat.At) < awayAfter {
			f.warnOnce("key", "replica "+id+" has another fingerprint key, so a conversation that moves between "+
				"replicas reads as a new one: give all the same --fingerprint-key")
		}
		f.beats[id] = beat
	}
	for id, beat := range f.beats {
		if id != f.Replica && own.At.Sub(beat.At) > forgetAfter {
			delete(f.beats, id)
			gone = append(gone, id)
		}
	}
	return gone
}

// readBy is how many entries of today's stream a replica has read.
func (p *peers) readBy(beat heartbeat) int64 {
	if beat.Epoch != p.epoch {
		return 0
	}
	return beat.Read
}

// slowestRead is the least that a replica which is not away has read.
func (f *Fleet) slowestRead() int64 {
	least := numberOf(f.position.Entry)
	for id, beat := range f.beats {
		if id != f.Replica && time.Since(beat.At.Add(f.ahead)) < awayAfter {
			least = min(least, f.readBy(beat))
		}
	}
	return least
}
