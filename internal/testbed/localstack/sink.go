package localstack

import (
	"context"
	_ "embed"
	"os/exec"
)

//go:embed sink.pom.xml
var sinkPOM string

// SinkCommand returns a java command that has the jars of Ambari's own sink on its class path.
func (s *Stack) SinkCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	jars, err := s.resolve(ctx, "Ambari's sink", sinkPOM)
	if err != nil {
		return nil, err
	}
	flags := []string{"-XX:TieredStopAtLevel=1", "-cp", jars}
	return Command(ctx, jdkTool("java"), append(flags, args...)...), nil
}
