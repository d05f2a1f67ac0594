package trace

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const wekaBlock = 64

// A wekaEntry is a request, or a sub-agent with requests of its own.
type wekaEntry struct {
	T, In, Out, Type, Took scalar
	HashIDs                []blockID
}

// A conversation is one WEKA object. It is read key by key, since the
// hash_ids of a long one repeat the same prefix in every request.
type conversation struct {
	part
	d      *decoder
	agents int
	counts []idCount
}

// An idCount waits for the block size, which may come after the requests.
type idCount struct{ line, ids, prompt int }

func (s *source) readConversation(d *decoder) error {
	c := &conversation{d: d, agents: 1}
	c.blocks.size = wekaBlock
	found := false
	line, err := d.object(func(key string) error {
		if key == "requests" {
			found = true
			return c.readRequests(1, 0, 0)
		}
		var value scalar
		line, err := d.row(&value)
		switch {
		case err != nil:
			return err
		case key == "hash_id_scope" && value == "global":
			s.note(warnScope, line)
		case key == "block_size":
			c.blocks.size, _ = parseCount(string(value))
			if c.blocks.size == 0 {
				problem := errors.New("not a number of tokens: the published traces have 64")
				return atLine(line, badValue(key, string(value), problem))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !found {
		return atLine(line, errors.New("this conversation has no requests: delete it"))
	}
	for _, count := range c.counts {
		if !fits(count.ids, count.prompt, c.blocks.size) {
			s.note(warnBlockCount, count.line)
		}
	}
	s.take(&c.part)
	return nil
}

// readRequests reads the requests of one agent, which the agent stem started.
func (c *conversation) readRequests(agent, stem, depth int) error {
	const maxDepth = 32
	if depth > maxDepth {
		err := fmt.Errorf("sub-agents are nested over %d deep: check that it is the right file", maxDepth)
		return atLine(c.d.line(), err)
	}
	number := 0
	return c.d.within('[', func() error {
		number++
		first, nested := len(c.rows), false
		var in wekaEntry
		line, err := c.d.object(func(key string) error {
			if key == "requests" {
				nested = true
				c.agents++
				return c.readRequests(c.agents, agent, depth+1)
			}
			_, err := c.d.row(in.field(key))
			return err
		})
		if err != nil {
			return err
		}
		if nested || in.Type == "subagent" {
			err = c.shift(first, in.T)
		} else {
			err = c.addRequest(in, line, row{thread: agent, stem: stem})
		}
		if err != nil {
			// A published file is all one line.
			return atLine(line, fmt.Errorf("in request %d of its list, %w", number, err))
		}
		return nil
	})
}

// field returns where the value of a key goes.
func (e *wekaEntry) field(key string) any {
	switch key {
	case "t":
		return &e.T
	case "in":
		return &e.In
	case "out":
		return &e.Out
	case "type":
		return &e.Type
	case "api_time":
		return &e.Took
	case "hash_ids":
		return &e.HashIDs
	}
	return new(scalar)
}

func (c *conversation) addRequest(in wekaEntry, line int, r row) error {
	var f fields
	r.at, r.prompt, r.output = f.time("t", in.T, time.Second), f.count("in", in.In), f.count("out", in.Out)
	if in.Took != "" {
		r.took = f.time("api_time", in.Took, time.Second)
	}
	r.lastBlock = c.blocks.add(in.HashIDs)
	c.add(r)
	c.counts = append(c.counts, idCount{line, len(in.HashIDs), r.prompt})
	return f.err
}

// shift moves a sub-agent's rows, whose times restart at 0, to its start.
func (c *conversation) shift(first int, t scalar) error {
	var f fields
	start := f.time("t", t, time.Second)
	for i := first; i < len(c.rows); i++ {
		c.rows[i].at += start
		if c.rows[i].at > maxTime {
			f.check("t", t, errTime)
		}
	}
	return f.err
}

// object calls value for each key of the next object, and returns the line of the first.
func (d *decoder) object(value func(key string) error) (line int, err error) {
	err = d.within('{', func() error {
		token, err := d.Token()
		if err != nil {
			return d.broken(err)
		}
		if line == 0 {
			line = d.line()
		}
		key, _ := token.(string)
		return value(strings.ToLower(key))
	})
	if line == 0 {
		line = d.line()
	}
	return line, err
}
