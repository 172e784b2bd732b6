package sandbox

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// javaVariable is read by every JVM, also by those that Maven and Gradle fork.
const javaVariable = "JAVA_TOOL_OPTIONS"

// javaOptions repeats the environment as system properties, since Java ignores HOME, TMPDIR and HTTPS_PROXY.
func (c Command) javaOptions(dirs ownDirs) string {
	options := []string{javaProperty("user.home", dirs.home), javaProperty("java.io.tmpdir", dirs.tmp)}
	if c.Proxy == nil {
		return strings.Join(options, " ")
	}
	for _, scheme := range []string{"http", "https"} {
		options = append(options, fmt.Sprintf("-D%[1]s.proxyHost=%[2]s -D%[1]s.proxyPort=%[3]d", scheme, proxyAddress.Addr(), proxyAddress.Port()))
	}
	// Maven 3.9 reads those only when told to.
	options = append(options, "-Daether.connector.http.useSystemProperties=true")
	// This store replaces Java's own, so it must have the public authorities too, and yields to one that the run names.
	if c.CABundle != "" && imageAuthorities() != "" && !strings.Contains(c.Env[javaVariable], "javax.net.ssl.trustStore") {
		options = append(options, javaProperty("javax.net.ssl.trustStore", path.Join(dirs.trust, keyStoreFile)))
	}
	return strings.Join(options, " ")
}

func javaProperty(name, value string) string {
	if strings.Contains(value, " ") {
		value = `"` + value + `"`
	}
	return "-D" + name + "=" + value
}

// keyStore returns a bundle's certificates in Java's JKS format, with an empty password.
func keyStore(bundle string) string {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	var certificates [][]byte
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	var store []byte
	number := func(n uint32) { store = binary.BigEndian.AppendUint32(store, n) }
	text := func(s string) { store = append(binary.BigEndian.AppendUint16(store, uint16(len(s))), s...) }
	number(magic)
	number(version)
	number(uint32(len(certificates)))
	for i, certificate := range certificates {
		number(trustedCertificate)
		text(strconv.Itoa(i))                           // the alias
		store = binary.BigEndian.AppendUint64(store, 0) // when it was added
		text("X.509")
		number(uint32(len(certificate)))
		store = append(store, certificate...)
	}
	// The format puts the password and these words before what it sums.
	sum := sha1.Sum(append([]byte("Mighty Aphrodite"), store...))
	return string(store) + string(sum[:])
}
