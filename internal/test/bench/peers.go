package main

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// nginxSettings relay at once in both directions, over kept connections, and log nothing.
const nginxSettings = `daemon off; master_process off; pid DIR/nginx.pid; error_log stderr; worker_rlimit_nofile 16384;
events { worker_connections 16384; }
http {
	access_log off; client_max_body_size 0; keepalive_requests 1000000;
	client_body_temp_path DIR; proxy_temp_path DIR; fastcgi_temp_path DIR; uwsgi_temp_path DIR; scgi_temp_path DIR;
	upstream engine { server ENGINE; keepalive 256; keepalive_requests 1000000; }
	server {
		listen ADDRESS backlog=4096;
		location / {
			proxy_pass http://engine; proxy_http_version 1.1; proxy_set_header Connection "";
			proxy_buffering off; proxy_request_buffering off;
		}
	}
}
`

const haproxySettings = `global
	nbthread 1
	maxconn 4096
defaults
	mode http
	option http-no-delay
	http-reuse always
	timeout connect 10s
	timeout client 1h
	timeout server 1h
listen relay
	bind ADDRESS
	server engine ENGINE
`

const litellmSettings = `model_list:
  - {model_name: bench, litellm_params: {model: openai/bench, api_base: "http://ENGINE/v1", api_key: none}}
general_settings: {forward_client_headers_to_llm_api: true}
litellm_settings: {telemetry: false}
`

// startPeer gives command a file of the settings, and the address that they name.
func (b *bench) startPeer(
	ctx context.Context, engine, settings string, command func(file, address string) *exec.Cmd,
) (*process, error) {
	address, err := freeAddress()
	file := filepath.Join(b.dir, "peer.yaml") // only LiteLLM minds the ending
	if err == nil {
		settings = strings.NewReplacer("DIR", b.dir, "ENGINE", engine, "ADDRESS", address).Replace(settings)
		err = os.WriteFile(file, []byte(settings), 0o600)
	}
	if err != nil {
		return nil, err
	}
	return b.start(ctx, command(file, address), address)
}

func (b *bench) startNginx(ctx context.Context, engine string) (*process, error) {
	return b.startPeer(ctx, engine, nginxSettings, func(file, _ string) *exec.Cmd {
		return exec.Command(b.nginx, "-e", "stderr", "-c", file)
	})
}

func (b *bench) startHAProxy(ctx context.Context, engine string) (*process, error) {
	return b.startPeer(ctx, engine, haproxySettings, func(file, _ string) *exec.Cmd {
		return exec.Command(b.haproxy, "-db", "-f", file)
	})
}

func (b *bench) startLiteLLM(ctx context.Context, engine string) (*process, error) {
	key := "sk-" + rand.Text() + rand.Text()
	p, err := b.startPeer(ctx, engine, litellmSettings, func(file, address string) *exec.Cmd {
		host, port, _ := net.SplitHostPort(address)
		cmd := exec.Command(b.litellm, "--config", file, "--host", host, "--port", port)
		// Without its own list of prices it would download one.
		cmd.Env = append(os.Environ(), "LITELLM_MASTER_KEY="+key, "LITELLM_LOCAL_MODEL_COST_MAP=True")
		return cmd
	})
	if err == nil {
		p.gateway, p.key = true, key
	}
	return p, err
}
