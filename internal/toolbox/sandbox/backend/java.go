package backend

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"path"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

// JavaOptionsVariable is read by every JVM, including those that Maven and Gradle start.
const JavaOptionsVariable = "JAVA_TOOL_OPTIONS"

// javaOptions repeats the environment as system properties, since Java ignores HOME, TMPDIR and HTTPS_PROXY.
func (p Process) javaOptions(dirs Dirs) string {
	options := []string{javaProperty("user.home", dirs.Home), javaProperty("java.io.tmpdir", dirs.Tmp)}
	if p.Proxy == nil {
		return strings.Join(options, " ")
	}
	for _, scheme := range []string{"http", "https"} {
		options = append(options, fmt.Sprintf("-D%[1]s.proxyHost=%[2]s -D%[1]s.proxyPort=%[3]d", scheme, podlayout.ProxyAddress.Addr(), podlayout.ProxyAddress.Port()))
	}
	// Maven 3.9 ignores the proxy properties without this one.
	options = append(options, "-Daether.connector.http.useSystemProperties=true")
	// This trust store replaces Java's own, so it is used only if it has the public authorities too. A trust store that
	// the run names takes precedence.
	if p.CABundle != "" && imageCABundle() != "" && !strings.Contains(p.Env[JavaOptionsVariable], "javax.net.ssl.trustStore") {
		options = append(options, javaProperty("javax.net.ssl.trustStore", path.Join(dirs.Trust, keyStoreFile)))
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
	// JKS computes its checksum over the password, this fixed phrase and the store.
	sum := sha1.Sum(append([]byte("Mighty Aphrodite"), store...))
	return string(store) + string(sum[:])
}
