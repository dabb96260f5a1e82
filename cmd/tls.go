package cmd

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"redisops/internal/conn"
	"redisops/internal/textfile"
)

// mostPEMBytes is many times a system's whole bundle of authorities.
const mostPEMBytes = 16 << 20

// tlsFlags are redis-cli's. Any one of them turns TLS on, so that a forgotten
// --tls never sends a password in the clear.
type tlsFlags struct {
	on, insecure, anyName  bool
	cacert, cert, key, sni string
}

func (f *tlsFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "tls", false, "use TLS; rediss:// and any other TLS flag also turn it on")
	flags.StringVar(&f.cacert, "cacert", "", "the PEM `file` with the CA certificates to trust (default: the system's)")
	flags.StringVar(&f.cert, "cert", "", "the PEM `file` with the client's certificate")
	flags.StringVar(&f.key, "key", "", "the PEM `file` with the client's private key (default: the --cert file)")
	flags.StringVar(&f.sni, "sni", "", "the host `name` to expect on every server's certificate")
	flags.BoolVar(&f.anyName, "any-name", false, "accept any host name on a certificate that --cacert has signed")
	flags.BoolVar(&f.insecure, "insecure", false, "do not verify the servers' certificates")
}

// config is nil if no flag was given.
func (f *tlsFlags) config() (*tls.Config, error) {
	if *f == (tlsFlags{}) {
		return nil, nil
	}
	config := &tls.Config{ServerName: f.sni, InsecureSkipVerify: f.insecure}
	if f.cacert != "" {
		authorities, err := readPEM("--cacert", f.cacert)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--cacert %s holds no certificate: it must be PEM text, with a line -----BEGIN CERTIFICATE-----", f.cacert)
		}
	}
	if f.anyName && f.cacert == "" {
		return nil, errors.New("--any-name needs your own authority, since anyone can get a certificate from a public one: add --cacert")
	}
	if f.anyName && !f.insecure {
		conn.AcceptAnyName(config)
	}
	if f.cert == "" && f.key == "" {
		return config, nil
	}
	certificate, err := f.clientCertificate()
	if err != nil {
		return nil, err
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

func (f *tlsFlags) clientCertificate() (tls.Certificate, error) {
	if f.cert == "" {
		return tls.Certificate{}, fmt.Errorf("--key %s needs its certificate: add --cert", f.key)
	}
	cert, err := readPEM("--cert", f.cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM("--key", cmp.Or(f.key, f.cert))
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, fmt.Errorf("--cert and --key must be PEM files of one certificate and its unencrypted key: %w", err)
	}
	return pair, nil
}

func readPEM(flag, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), mostPEMBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if len(text) > mostPEMBytes {
		return nil, fmt.Errorf("%s %s is larger than 16 MB: name a PEM file", flag, path)
	}
	return text, nil
}
