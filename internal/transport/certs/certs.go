// Package certs reads certificates from PEM files.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

// Trusted adds a file's certificates to the system's. Without a path it returns nil, which means those alone.
func Trusted(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate: "+
			"give a PEM file, with a line -----BEGIN CERTIFICATE-----", path)
	}
	return pool, nil
}

// Own reads a client's certificate and its key from one file. Without a path it returns none.
func Own(path string) ([]tls.Certificate, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(pem, pem)
	if err != nil {
		return nil, fmt.Errorf("%w; put the certificate and its key into one file, "+
			"as `cat client.crt client.key` does", err)
	}
	return []tls.Certificate{pair}, nil
}
