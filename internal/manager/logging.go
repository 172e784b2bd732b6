package manager

import (
	"errors"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
)

// debugLevel is the slog level of logr's V(1).
const debugLevel = slog.Level(-1)

func (o *Options) setLogLevel(level string) error {
	if level != "info" && level != "debug" {
		return errors.New("write info or debug")
	}
	o.Debug = level == "debug"
	return nil
}

// debugManager gives the controllers that are built with it a logger with V(1) enabled. The rest of
// controller-runtime stays at info, because at V(1) it logs the text of Events, which may quote a call's arguments.
type debugManager struct {
	ctrl.Manager
	output io.Writer
}

func (m debugManager) GetLogger() logr.Logger {
	nameLevel := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.LevelKey && attr.Value.Any() == debugLevel {
			return slog.Any(slog.LevelKey, slog.LevelDebug) // slog would print DEBUG+3
		}
		return attr
	}
	return logr.FromSlogHandler(slog.NewJSONHandler(m.output, &slog.HandlerOptions{Level: debugLevel, ReplaceAttr: nameLevel}))
}
