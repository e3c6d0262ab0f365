package output

import (
	"log/slog"
	"os"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// palette holds the escape sequence for each colour, or nothing when colour is off.
type palette struct {
	red, green, blue, magenta, cyan                            string
	lightRed, lightGreen, lightYellow, lightBlue, lightMagenta string
	darkGray, lightGray, white, end                            string
}

func newPalette(options *Options) *palette {
	if !options.Color {
		return &palette{}
	}
	theme, err := readTheme(options.ColorTheme)
	if err != nil {
		// Results matter more than their colours.
		slog.Warn("cannot use color_theme", "error", err)
	}
	color := func(name, code string) string {
		if themed, ok := theme.Get(name); ok {
			code = value.Str(themed)
		}
		return "\x1b[" + code + "m"
	}
	return &palette{
		red:          color("RED", "0;31"),
		green:        color("GREEN", "0;32"),
		blue:         color("BLUE", "0;34"),
		magenta:      color("MAGENTA", "0;35"),
		cyan:         color("CYAN", "0;36"),
		lightRed:     color("LIGHT_RED", "0;1;31"),
		lightGreen:   color("LIGHT_GREEN", "0;1;32"),
		lightYellow:  color("LIGHT_YELLOW", "0;1;33"),
		lightBlue:    color("LIGHT_BLUE", "0;1;34"),
		lightMagenta: color("LIGHT_MAGENTA", "0;1;35"),
		darkGray:     color("DARK_GRAY", "0;1;30"),
		lightGray:    color("LIGHT_GRAY", "0;37"),
		white:        color("WHITE", "0;1;37"),
		end:          color("ENDC", "0;0"),
	}
}

func readTheme(path string) (*value.Dict, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &source.File{Name: path, Text: string(content)}
	loaded, err := yaml.Load(file.Text, file)
	theme, ok := loaded.(*value.Dict)
	if err == nil && !ok {
		err = file.Locate(0).Errorf("a theme must map colour names to codes")
	}
	return theme, err
}
