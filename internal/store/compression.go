package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// CompressionError is HBase's refusal of a codec.
type CompressionError struct{ Codec string }

// CompressionRemedy says what to do about a CompressionError.
const CompressionRemedy = "set --table-compression to NONE or GZ, which overrules " +
	"timeline.metrics.hbase.compression.scheme in --ams-site, or install the codec's native library for HBase"

func (e *CompressionError) Error() string {
	return fmt.Sprintf("HBase cannot use the compression %s: %s", e.Codec, CompressionRemedy)
}

// codecFault matches what HBase and Hadoop say of a codec whose class or native library is missing.
var codecFault = regexp.MustCompile(`(?i)compression|codec|native|UnsatisfiedLink|snappy|lzo|lz4|zstd`)

// blameCodec turns the failure of a CREATE TABLE into a CompressionError if that is what it is.
func blameCodec(err error, codec string) error {
	failure, ok := errors.AsType[*Error](err)
	if ok && codec != "NONE" && codecFault.MatchString(failure.Cause) {
		return &CompressionError{Codec: codec}
	}
	return err
}

// trialTable is the name in a CREATE TABLE that is made to fail.
const trialTable = "AMS_CONSUMER_TRIAL"

// TryCompression returns nil if HBase takes a codec, a CompressionError if it does not, and another error if that
// cannot be told.
//
// It creates nothing. HBase's master tests a new table's codec before its block size, so a table with an impossible
// block size is refused for one or the other. The impossible replication scope stops a master whose sanity checks are
// off.
func (s *Store) TryCompression(ctx context.Context, codec string) error {
	ddl := fmt.Sprintf("CREATE TABLE %s (K VARCHAR PRIMARY KEY) COMPRESSION='%s', BLOCKSIZE=1, REPLICATION_SCOPE=99",
		trialTable, codec)
	err := s.do(ctx, func(c *session) error { return c.exec(ddl) })
	if err == nil {
		dropErr := s.do(ctx, func(c *session) error { return c.exec("DROP TABLE " + trialTable) })
		return errors.Join(errors.New("HBase's sanity checks are off"), dropErr)
	}
	switch cause := strings.ToLower(err.Error()); {
	case strings.Contains(cause, "block size"):
		return nil
	case strings.Contains(cause, "replication scope"):
		return errors.New("HBase's sanity checks are off")
	default:
		return blameCodec(err, codec)
	}
}
