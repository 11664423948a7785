package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The KDC allows the key types that old sites still have.
const mitProfile = `[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  allow_weak_crypto = true
  allow_rc4 = true
  allow_des3 = true
[realms]
  %[1]s = {
    kdc = %[2]s
  }
`

const mitKDCProfile = `[kdcdefaults]
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s
[realms]
  %[1]s = {
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
    supported_enctypes = aes256-cts aes128-cts aes256-sha2 aes128-sha2 des3-cbc-sha1 rc4-hmac
  }
[logging]
  kdc = FILE:%[3]s/kdc.log
`

// MITOptions place an MIT KDC.
type MITOptions struct {
	// Dir is an empty folder for its data.
	Dir string
	// Prefix holds MIT's bin and sbin. A program that is not there is looked for on PATH.
	Prefix string
	Realm  string
}

// MITKDC is MIT's Kerberos server, on UDP and TCP. Unlike Kerby, it can change keys while it runs.
type MITKDC struct {
	Address string
	options MITOptions
	running *exec.Cmd
}

// NewMITKDC creates a realm with no principals. It does not start the server.
func NewMITKDC(ctx context.Context, options MITOptions) (*MITKDC, error) {
	k := &MITKDC{Address: Address(FreePort(0)), options: options}
	err := errors.Join(
		os.WriteFile(k.Config(), fmt.Appendf(nil, mitProfile, options.Realm, k.Address), 0o600),
		os.WriteFile(k.path("kdc.conf"), fmt.Appendf(nil, mitKDCProfile, options.Realm, k.Address, options.Dir), 0o600),
	)
	if err != nil {
		return nil, err
	}
	return k, runMITTool(k.command(ctx, "kdb5_util", "create", "-s", "-P", "master"))
}

func (k *MITKDC) path(name string) string { return filepath.Join(k.options.Dir, name) }

// Config returns the path of a krb5.conf that names this KDC.
func (k *MITKDC) Config() string { return k.path("krb5.conf") }

func (k *MITKDC) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	program := name
	for _, folder := range []string{"bin", "sbin"} {
		if path, err := exec.LookPath(filepath.Join(k.options.Prefix, folder, name)); err == nil {
			program = path
		}
	}
	cmd := Command(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.Config(), "KRB5_KDC_PROFILE="+k.path("kdc.conf"), "KRB5CCNAME=MEMORY:")
	return cmd
}

func runMITTool(cmd *exec.Cmd) error {
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w: run scripts/install-tools", err)
	}
	if err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd.Args, err, output)
	}
	return nil
}

// Admin runs one command of kadmin's.
func (k *MITKDC) Admin(ctx context.Context, args ...string) error {
	return runMITTool(k.command(ctx, "kadmin.local", args...))
}

// Kinit logs in with MIT's own client, and keeps no ticket.
func (k *MITKDC) Kinit(ctx context.Context, config, keytab, principal string) error {
	cmd := k.command(ctx, "kinit", "-k", "-t", keytab, principal)
	cmd.Env = append(cmd.Env, "KRB5_CONFIG="+config, "KRB5_KDC_PROFILE="+os.DevNull)
	return runMITTool(cmd)
}

// Start runs the server with its clock this far ahead, and waits until it listens.
func (k *MITKDC) Start(ctx context.Context, ahead time.Duration) error {
	cmd := k.command(context.WithoutCancel(ctx), "krb5kdc", "-n", "-T", strconv.Itoa(int(ahead.Seconds())))
	if err := cmd.Start(); err != nil {
		return err
	}
	k.running = cmd
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for !listening(k.Address)(ctx) {
		if ctx.Err() != nil {
			return fmt.Errorf("the KDC does not listen; its log is:\n%s", k.Log())
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

// Kill ends the server, if it runs.
func (k *MITKDC) Kill() {
	if k.running != nil {
		_ = k.running.Process.Kill() // It fails only if the process has ended.
		_ = k.running.Wait()
		k.running = nil
	}
}

// Log returns what the server has written, over all its starts.
func (k *MITKDC) Log() string {
	log, _ := os.ReadFile(k.path("kdc.log"))
	return string(log)
}

// TicketRequests returns how many service tickets it has been asked for.
func (k *MITKDC) TicketRequests() int { return strings.Count(k.Log(), "TGS_REQ") }
