package py

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/jinja/syntax"
)

func all(text string, test func(rune) bool) bool {
	return strings.TrimLeftFunc(text, test) == ""
}

// every makes a method that is true of text that is not empty and passes test throughout.
func every(test func(rune) bool) Func {
	return Converter(func(text string) bool { return text != "" && all(text, test) })
}

func isASCII(text string) bool {
	return all(text, func(char rune) bool { return char <= unicode.MaxASCII })
}

func isDigit(char rune) bool {
	return unicode.IsDigit(char) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", char)
}

func isCased(char rune) bool {
	return unicode.IsUpper(char) || unicode.IsLower(char) || unicode.IsTitle(char)
}

func isIdentifier(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return (first == '_' || unicode.IsLetter(first)) && all(text, syntax.IsNameChar)
}

// IsLower is str.islower.
func IsLower(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLower) && !strings.ContainsFunc(text, unicode.IsUpper)
}

// IsUpper is str.isupper.
func IsUpper(text string) bool {
	return strings.ContainsFunc(text, unicode.IsUpper) && !strings.ContainsFunc(text, unicode.IsLower)
}

// Upper is str.upper, in which some letters become two.
func Upper(text string) string {
	text = strings.ToUpper(text)
	if isASCII(text) {
		return text
	}
	return strings.NewReplacer("ß", "SS", "ﬀ", "FF", "ﬁ", "FI", "ﬂ", "FL", "ﬃ", "FFI", "ﬄ", "FFL").Replace(text)
}

// Lower is str.lower, in which a sigma that ends a word has its own form.
func Lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	chars := []rune(strings.ReplaceAll(text, "İ", "i\u0307"))
	for i, char := range chars {
		if char == 'Σ' && i > 0 && isCased(chars[i-1]) && (i == len(chars)-1 || !isCased(chars[i+1])) {
			chars[i] = 'ς'
		}
	}
	return strings.ToLower(string(chars))
}

// Capitalize is str.capitalize.
func Capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToTitle(text[:size]) + Lower(text[size:])
}

func title(text string) string {
	inWord := false
	return strings.Map(func(char rune) rune {
		convert := unicode.ToTitle
		if inWord {
			convert = unicode.ToLower
		}
		inWord = isCased(char)
		return convert(char)
	}, text)
}

func swapCase(text string) string {
	return Join([]rune(text), "", func(char rune) string {
		if unicode.IsUpper(char) {
			return Lower(string(char))
		}
		return Upper(string(char))
	})
}
