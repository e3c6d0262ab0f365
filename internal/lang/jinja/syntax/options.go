// Package syntax parses the text of a Jinja template into a tree.
package syntax

import (
	"errors"
	"fmt"
	"strings"

	"brine/internal/lang/value"
)

// Options are the settings of jinja_env.
type Options struct {
	BlockStart, BlockEnd       string
	VariableStart, VariableEnd string
	CommentStart, CommentEnd   string
	LineStatementPrefix        string
	LineCommentPrefix          string
	Newline                    string
	TrimBlocks                 bool
	LstripBlocks               bool
	KeepTrailingNewline        bool
}

// NewOptions lays settings over Jinja's defaults. Like Salt, it passes over a key that is not an option.
func NewOptions(settings *value.Dict) (Options, error) {
	options := Options{
		BlockStart: "{%", BlockEnd: "%}",
		VariableStart: "{{", VariableEnd: "}}",
		CommentStart: "{#", CommentEnd: "#}",
		Newline: "\n",
	}
	for key, setting := range settings.All() {
		if err := options.set(strings.ToLower(value.Str(key)), setting); err != nil {
			return options, err
		}
	}
	if options.BlockStart == options.VariableStart || options.VariableStart == options.CommentStart {
		return options, errors.New("the start strings of blocks, variables and comments must differ")
	}
	if options.Newline != "\n" && options.Newline != "\r\n" && options.Newline != "\r" {
		return options, fmt.Errorf(`newline_sequence must be "\n", "\r\n" or "\r", not %q`, options.Newline)
	}
	return options, nil
}

func (o *Options) set(name string, setting value.Value) error {
	flags := map[string]*bool{
		"trim_blocks": &o.TrimBlocks, "lstrip_blocks": &o.LstripBlocks, "keep_trailing_newline": &o.KeepTrailingNewline,
	}
	texts := map[string]*string{
		"block_start_string": &o.BlockStart, "block_end_string": &o.BlockEnd,
		"variable_start_string": &o.VariableStart, "variable_end_string": &o.VariableEnd,
		"comment_start_string": &o.CommentStart, "comment_end_string": &o.CommentEnd,
		"line_statement_prefix": &o.LineStatementPrefix, "line_comment_prefix": &o.LineCommentPrefix,
		"newline_sequence": &o.Newline,
	}
	if flag, ok := flags[name]; ok {
		*flag = value.Truthy(setting)
	}
	if field, ok := texts[name]; ok && setting != nil {
		*field, _ = setting.(string)
		if *field == "" {
			return fmt.Errorf("%s must be text that is not empty, not %s", name, value.Repr(setting))
		}
	}
	return nil
}

// NormalizeNewlines turns every line ending into "\n". Lines and columns stay as they were.
func NormalizeNewlines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
