// Package clients names the client of a request by its API key or its address, so that
// people who use the same program can be told apart.
package clients

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Mark is what tells apart the clients that have no name.
type Mark string

// The marks.
const (
	ByUserAgent Mark = "user-agent"
	ByKey       Mark = "key"
	ByAddress   Mark = "address"
)

// Rules are the operator's choices. The zero value changes no name.
type Rules struct {
	By       Mark
	keys     []namedKey
	networks []namedNetwork
}

type namedKey struct{ name, key string }

type namedNetwork struct {
	name    string
	network netip.Prefix
}

// NameKey takes NAME=KEY. The key may also be the hash that [ByKey] shows for it.
func (r *Rules) NameKey(text string) error {
	name, key, ok := cutName(text)
	if !ok || strings.Trim(key, "=") == "" { // a key alone may end in "="
		return errors.New("write it as NAME=KEY, like alice=sk-1234")
	}
	if at := slices.IndexFunc(r.keys, func(k namedKey) bool { return k.key == key }); at >= 0 {
		return fmt.Errorf("%s has the same key as %s: give each key one name", name, r.keys[at].name)
	}
	r.keys = append(r.keys, namedKey{name, key})
	return nil
}

// Keys are those that were named, without the ones that were given as hashes.
func (r *Rules) Keys() (keys []string) {
	for _, k := range r.keys {
		if !strings.HasPrefix(k.key, hashPrefix) {
			keys = append(keys, k.key)
		}
	}
	return keys
}

// NameAddress takes NAME=ADDRESS, where that is an IP address or a network.
func (r *Rules) NameAddress(text string) error {
	name, address, ok := cutName(text)
	network, err := netip.ParsePrefix(address)
	if single, singleErr := netip.ParseAddr(address); singleErr == nil {
		network, err = netip.PrefixFrom(single.Unmap(), single.Unmap().BitLen()), nil
	}
	if !ok || err != nil {
		return fmt.Errorf("%q is not NAME=ADDRESS: write it like alice=192.0.2.7 or office=192.0.2.0/24", text)
	}
	r.networks = append(r.networks, namedNetwork{name, network})
	return nil
}

func cutName(text string) (name, rest string, ok bool) {
	name, rest, _ = strings.Cut(text, "=")
	name, rest = strings.TrimSpace(name), strings.TrimSpace(rest)
	return name, rest, name != "" && rest != ""
}

// Namer applies rules. It holds keys only as hashes, and is safe for concurrent use.
type Namer struct {
	by       Mark
	secret   []byte
	names    map[string]string // by the hash of a key
	networks []namedNetwork    // narrowest first
}

// Namer returns one whose hashes depend on the secret.
func (r *Rules) Namer(secret []byte) *Namer {
	n := &Namer{by: r.By, secret: secret, names: map[string]string{}, networks: slices.Clone(r.networks)}
	for _, k := range r.keys {
		n.names[n.hash(k.key)] = k.name
		if len(k.key) == len(n.hash("")) && strings.HasPrefix(k.key, hashPrefix) {
			n.names[k.key] = k.name
		}
	}
	slices.SortStableFunc(n.networks, func(a, b namedNetwork) int { return b.network.Bits() - a.network.Bits() })
	return n
}

const hashPrefix = "key-"

func (n *Namer) hash(key string) string {
	const shownBytes = 6
	mac := hmac.New(sha256.New, n.secret)
	mac.Write([]byte("client key\x00" + key))
	return fmt.Sprintf("%s%x", hashPrefix, mac.Sum(nil)[:shownBytes])
}

// Name gives the client of a request, which the proxy took to be program. A client that
// names itself keeps that name; then come the names of keys, and those of addresses.
func (n *Namer) Name(ctx context.Context, header http.Header, program *string) *string {
	if header.Get("X-Streamgauge-Client") != "" {
		return program
	}
	var hash, mark string
	if key := keyIn(header); key != "" && (len(n.names) > 0 || n.by == ByKey) {
		hash = n.hash(key)
	}
	if name, ok := n.names[hash]; ok {
		return &name
	}
	address, _ := ctx.Value(addressKey{}).(netip.Addr)
	for _, named := range n.networks {
		if named.network.Contains(address) {
			return &named.name
		}
	}
	if n.by == ByKey {
		mark = hash
	} else if n.by == ByAddress && address.IsValid() {
		mark = address.String()
	}
	switch {
	case mark == "":
		return program
	case program == nil:
		return &mark
	}
	return new(*program + "@" + mark)
}

// keyIn finds the key where the OpenAI, Anthropic or Azure clients put it.
func keyIn(header http.Header) string {
	_, token, _ := strings.Cut(header.Get("Authorization"), " ")
	return cmp.Or(strings.TrimSpace(token), header.Get("X-Api-Key"), header.Get("Api-Key"))
}

type addressKey struct{}

// WithConn is for [http.Server.ConnContext]. It lets [Namer.Name] see the client's address.
func WithConn(ctx context.Context, conn net.Conn) context.Context {
	remote, err := netip.ParseAddrPort(conn.RemoteAddr().String())
	if err != nil {
		return ctx
	}
	return context.WithValue(ctx, addressKey{}, remote.Addr().Unmap().WithZone(""))
}
