package conn

import (
	"testing"

	"redisops/internal/redistest"
)

func TestAProxyThatHangsUpOnOtherCommandsIsNamed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	var hangUp func() redistest.Fault
	hangUp = func() redistest.Fault {
		proxy.On("hello", 1, hangUp)
		return redistest.DropRequest
	}
	hangUp()
	addrs := []string{proxy.Addr}
	if redistest.Nutcracker() != "" {
		addrs = append(addrs, redistest.StartNutcracker(t, server, redistest.Start(t)))
	}
	for _, addr := range addrs {
		_, err := tryDiscover(t, addr, Options{})
		wantError(t, err, "name the servers behind the proxy")
	}
}
