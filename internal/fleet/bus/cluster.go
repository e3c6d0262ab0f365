package bus

import (
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"net/url"

	"github.com/nats-io/nats-server/v2/server"
)

// mastersPrefix starts the only subjects that cross between masters. After it come the receiver's name, the sender's, and a token.
const mastersPrefix = "brine.1.masters."

// ClusterOptions join the buses of masters that hold the same key.
type ClusterOptions struct {
	// Cluster is the same on each master. Name is this one's own: a word of letters and digits.
	Cluster, Name string
	Port          int
	// Peers are the HOST:PORT of the others, and may include this one's.
	Peers []string
	// Accept is called for each link that another master opens, and must not wait. It returns nil to refuse it.
	Accept func(*Link) Handler
}

func (c *ClusterOptions) configure(options *server.Options, certificate tls.Certificate) {
	own := certificate.PrivateKey.(ed25519.PrivateKey).Public().(ed25519.PublicKey)
	// Minions' subjects stay out, so that a master pays only for its own connections.
	between := &server.SubjectPermission{Allow: []string{mastersPrefix + ">"}}
	options.Cluster = server.ClusterOpts{
		Name: c.Cluster, Host: options.Host, Port: c.Port, NoAdvertise: true, PoolSize: -1,
		TLSTimeout: trunkSilence.Seconds(), PingInterval: trunkSilence, WriteTimeout: server.WriteTimeoutPolicyClose,
		Permissions: &server.RoutePermissions{Import: between, Export: between},
		// This serves for both ends of a route. Each knows the other by the key, and by no authority's word.
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate},
			ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true, SessionTicketsDisabled: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if !own.Equal(state.PeerCertificates[0].PublicKey) {
					return errors.New("the other end does not hold the cluster's key")
				}
				return nil
			},
		},
	}
	for _, peer := range c.Peers {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats", Host: peer})
	}
}
