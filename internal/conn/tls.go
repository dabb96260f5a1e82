package conn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
)

// tlsConfigFor accepts a certificate made out to the node, by address or by
// announced name, or to the host that the user named: deployments have either
// one certificate for each node, or one for all.
func (d *Deployment) tlsConfigFor(node *Node) *tls.Config {
	config := d.options.TLS.Clone()
	if config.ServerName != "" {
		return config
	}
	names := []string{node.Hostname, hostOf(node.Addr)}
	for _, endpoint := range d.Address.Endpoints {
		names = append(names, hostOf(endpoint))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	if i := slices.IndexFunc(names, func(name string) bool { return net.ParseIP(name) == nil }); i >= 0 {
		config.ServerName = names[i]
	}
	if !config.InsecureSkipVerify {
		// The built-in check takes one name only; VerifyConnection replaces it whole.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return verifyForAny(names, state.PeerCertificates, config.RootCAs)
		}
	}
	return config
}

// AcceptAnyName makes config check a certificate's authority and dates, but not
// its name. The certificates that Redis's own script makes have none.
func AcceptAnyName(config *tls.Config) {
	config.InsecureSkipVerify = true // VerifyConnection takes the place of the built-in check
	config.VerifyConnection = func(state tls.ConnectionState) error {
		return verifyAuthority(state.PeerCertificates, config.RootCAs)
	}
}

func verifyAuthority(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}

func verifyForAny(names []string, chain []*x509.Certificate, roots *x509.CertPool) error {
	if err := verifyAuthority(chain, roots); err != nil {
		return err
	}
	mismatch := error(x509.HostnameError{Certificate: chain[0], Host: "a socket"})
	for _, name := range slices.Backward(names) {
		if mismatch = chain[0].VerifyHostname(name); mismatch == nil {
			break
		}
	}
	return mismatch
}

func hostOf(endpoint string) string {
	host, _, _ := net.SplitHostPort(endpoint) // a socket path has none
	return host
}

func explainHandshake(err error) error {
	advice := "check that this port speaks TLS, and whether it wants --cert and --key"
	var mismatch x509.HostnameError
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		advice = "name the certificate's authority with --cacert"
	case errors.As(err, &mismatch) && len(mismatch.Certificate.DNSNames)+len(mismatch.Certificate.IPAddresses) == 0:
		err = errors.New("the server's certificate names no host (it has no subjectAltName)")
		advice = "add --any-name beside --cacert, which checks the authority alone"
	case errors.As(err, new(x509.HostnameError)):
		advice = "give the name on the certificate with --sni"
	case errors.As(err, new(x509.CertificateInvalidError)):
		advice = "renew the certificate, or skip the check with --insecure"
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("no answer to the handshake")
	}
	return fmt.Errorf("TLS failed: %w; %s", err, advice)
}
