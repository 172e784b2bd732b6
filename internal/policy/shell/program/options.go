package program

import "strings"

// parsedArgs is a program's arguments, divided into options and operands as getopt would.
type parsedArgs struct {
	options  []option
	operands []Arg
	// paths counts the operands after "--".
	paths int
	// dashesMayBeValue is set if "--" follows an unlisted option, which may take "--" as its value.
	dashesMayBeValue bool
	// mayHoldAnyOption is set if a computed word may be any option.
	mayHoldAnyOption bool
	// patterns is set if a glob may match a file whose name looks like an option.
	patterns bool
}

type option struct {
	name  string // with its dashes
	word  string // all of the word, if name is the first option of a cluster
	value Arg
	// doubtful is set if the program may read the word as something other than an option.
	doubtful bool
}

// maxOptions is how many options are tracked in clusters of letters. The rest count as unknown options.
const maxOptions = 1024

// shortNames saves building "-x" for each letter of a cluster.
var shortNames = func() (names [256]string) {
	for i := range names {
		names[i] = string([]byte{'-', byte(i)})
	}
	return names
}()

func isOption(a Arg) bool { return strings.HasPrefix(a.Text, "-") && (a.Computed || a.Text != "-") }

func (r *row) takesValue(name string) bool { return listed(r.values, name) || listed(r.outputs, name) }

// mayTakeValue reports whether a is an unlisted option that may take a value. A row that has values lists every
// short option that takes a value.
func (r *row) mayTakeValue(a Arg) bool {
	long := r.words || strings.HasPrefix(a.Text, "--")
	return isOption(a) && !a.is("--") && !strings.Contains(a.Text, "=") && !r.knows(a.Text) && (long || r.values == "")
}

// mayEndInOption reports whether args may expand so that the last word is an option that takes a value.
func (r *row) mayEndInOption(args []Arg) bool {
	for len(args) > 0 && args[len(args)-1].NoOption && args[len(args)-1].Splits {
		args = args[:len(args)-1]
	}
	return len(args) > 0 && r.mayTakeValue(args[len(args)-1])
}

// abbreviates says whether name is the start of a long option in list.
func abbreviates(name, list string) bool {
	return len(name) > len("--") && name[1] == '-' && strings.Contains(list, name)
}

func (r *row) read(args []Arg) parsedArgs {
	if r.parse != nil {
		return r.parse(args)
	}
	return r.getopt(args)
}

func (r *row) getopt(args []Arg) parsedArgs {
	var c parsedArgs
	for i := 0; i < len(args); i++ {
		a := args[i]
		switch {
		case a.is("--"):
			c.operands = append(c.operands, args[i+1:]...)
			c.paths = len(args) - i - 1
			c.dashesMayBeValue = r.mayEndInOption(args[:i])
			return c
		case isOption(a):
			// An earlier computed word may be "--", or an option that takes this word as its value.
			first, doubtful := len(c.options), c.mayHoldAnyOption
			i += r.readOption(&c, a, args[i+1:])
			for j := first; j < len(c.options); j++ {
				c.options[j].doubtful = doubtful
			}
			continue
		case a.Glob:
			c.patterns = c.patterns || a.Text == ""
		case a.NoOption:
			// If the word expands to nothing, an option can take the place of the operand that would end the
			// options.
			c.mayHoldAnyOption = c.mayHoldAnyOption || a.Splits && r.ordered
		case a.Computed && (a.Text == "" || a.Splits && !r.ordered):
			c.mayHoldAnyOption = true
		}
		if r.ordered {
			c.operands = args[i:]
			return c
		}
		if c.operands == nil {
			c.operands = make([]Arg, 0, len(args)-i)
		}
		c.operands = append(c.operands, a)
	}
	return c
}

// readOption adds the options in a to c, and returns how many of the following words it took.
func (r *row) readOption(c *parsedArgs, a Arg, following []Arg) int {
	c.mayHoldAnyOption = c.mayHoldAnyOption || a.unbounded()
	var wantsValue Match
	if r.words || strings.HasPrefix(a.Text, "--") {
		wantsValue = r.readLong(c, a)
	} else {
		wantsValue = r.readCluster(c, a)
	}
	if wantsValue == No || len(following) == 0 {
		return 0
	}
	last, next := &c.options[len(c.options)-1], following[0]
	if wantsValue == Maybe && (a.Computed || next.Computed || isOption(next)) {
		// The next word is parsed as a word of its own. If it is really a value, the words after it may mean
		// something else.
		last.value = Arg{Computed: true}
		c.mayHoldAnyOption = c.mayHoldAnyOption || r.judge != nil || next.is("--") || next.unbounded() ||
			r.takesValue(next.Text) && len(following) > 1 && following[1].startsWith("-") != No
		return 0
	}
	last.value = next
	if next.NoOption && next.Splits && len(following) == 1 {
		// No word follows that could become the value, but there may be operands after it.
		c.operands = append(c.operands, next)
		return 1
	}
	c.mayHoldAnyOption = c.mayHoldAnyOption || next.unbounded()
	return 1
}

func (r *row) readLong(c *parsedArgs, a Arg) (wantsValue Match) {
	name, value, joined := strings.Cut(a.Text, "=")
	if a.Computed && !joined {
		c.mayHoldAnyOption = true
		return No
	}
	a.Text = value
	c.options = append(c.options, option{name: name, value: a})
	switch {
	case joined:
		return No
	case r.takesValue(name):
		return Yes
	case !listed(r.lists, name) && (abbreviates(name, r.values) || abbreviates(name, r.outputs)):
		return Maybe
	}
	return No
}

func (r *row) readCluster(c *parsedArgs, a Arg) (wantsValue Match) {
	word := a.Text
	for i := 1; i < len(word); i++ {
		if len(c.options) >= maxOptions {
			c.mayHoldAnyOption = true
			return No
		}
		o := option{name: shortNames[word[i]]}
		if i == 1 {
			o.word = word
		}
		if digits := span(word[i:], isDigit); digits > 1 { // -19 does not hold -9
			o.name = "-" + word[i:i+digits]
			i += digits - 1
		}
		valued := r.takesValue(o.name)
		if !valued && !listed(r.attached, o.name) {
			c.options = append(c.options, o)
			continue
		}
		o.value = a
		o.value.Text = word[i+1:]
		c.options = append(c.options, o)
		if !valued || o.value.Text != "" {
			return No
		}
		if a.Computed { // the value is the next word if the expansion is empty
			return Maybe
		}
		return Yes
	}
	c.mayHoldAnyOption = c.mayHoldAnyOption || a.Computed
	return No
}

// among says whether o is one of the options in list, or an abbreviation of one.
func (o option) among(list string) Match {
	switch {
	case listed(list, o.name) && !o.doubtful:
		return Yes
	case listed(list, o.name), abbreviates(o.name, list):
		return Maybe
	}
	return No
}

// given says whether one of the options in list appears literally.
func (c parsedArgs) given(list string) Match {
	m := No
	for _, o := range c.options {
		m = max(m, o.among(list))
	}
	return m
}

// valuesOf returns the values of the options that may be among those in list.
func (c parsedArgs) valuesOf(list string) (values []Arg) {
	for _, o := range c.options {
		if o.among(list) != No {
			values = append(values, o.value)
		}
	}
	return values
}

// has is like given, but returns Maybe if a computed word may be one of the options.
func (c parsedArgs) has(list string) Match {
	if c.mayHoldAnyOption {
		return max(Maybe, c.given(list))
	}
	return c.given(list)
}

// hasUncancelled is like given, for options that make a command harmless. It returns Maybe if another word, such as --no-x,
// may cancel the option.
func (c parsedArgs) hasUncancelled(list string) Match {
	m := c.given(list)
	if m != Yes {
		return m
	}
	if c.mayHoldAnyOption {
		return Maybe
	}
	for _, o := range c.options {
		name, negated := strings.CutPrefix(o.name, "--no-")
		if negated && strings.Contains(list, "-"+name) {
			return Maybe
		}
		if listed(list, o.name) && (o.value.Computed || listed("none false 0", o.value.Text)) {
			return Maybe
		}
	}
	return Yes
}

// only reports whether c certainly has no options except those in list.
func (c parsedArgs) only(list string) bool {
	for _, o := range c.options {
		if !listed(list, o.name) {
			return false
		}
	}
	return !c.mayHoldAnyOption
}

// moreThan says whether there are more than n operands.
func (c parsedArgs) moreThan(n int) Match {
	if len(c.operands) > n {
		return Yes
	}
	if last := len(c.options) - 1; last >= 0 && c.options[last].doubtful { // it may be an operand
		return Maybe
	}
	for _, a := range c.operands {
		if a.Splits {
			return Maybe
		}
	}
	return No
}

// span returns the length of the longest prefix of s whose bytes all satisfy ok.
func span(s string, ok func(byte) bool) int {
	i := 0
	for i < len(s) && ok(s[i]) {
		i++
	}
	return i
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isName(b byte) bool   { return isLetter(b) || isDigit(b) || b == '_' }
