package localstack

import (
	"context"
	_ "embed"
	"strconv"
)

var (
	//go:embed phoenix_spnego.pom.xml
	avaticaPOM string
	//go:embed LoopbackSpnegoAvatica.java
	loopbackSPNEGOAvatica string
)

// StartSPNEGOAvatica starts an Avatica server that logs clients in as HTTP/localhost, and passes their calls on to the
// stack's Query Server. Close also ends it.
func (s *Stack) StartSPNEGOAvatica(ctx context.Context, krb5Conf, keytab string) (*QueryServer, error) {
	jars, err := s.resolve(ctx, "Avatica", avaticaPOM)
	if err != nil {
		return nil, err
	}
	server, err := s.newServer("Avatica")
	if err != nil {
		return nil, err
	}
	const source = "LoopbackSpnegoAvatica.java"
	if err := server.write(source, loopbackSPNEGOAvatica); err != nil {
		return nil, err
	}
	port := FreePort(0)
	server.args = []string{
		"-Xmx512m", "-XX:TieredStopAtLevel=1", "-Djava.security.krb5.conf=" + krb5Conf, "-cp", jars, server.path(source),
		strconv.Itoa(port), "HTTP/localhost@" + Realm, keytab, s.QueryServer.URL,
	}
	server.isReady = listening(Address(port))
	return &QueryServer{Server: server, URL: "http://localhost:" + strconv.Itoa(port)}, server.Start(ctx)
}
