package program

import "strings"

// call is a program's arguments, told apart as getopt would.
type call struct {
	options  []option
	operands []Arg
	// paths counts the operands after "--".
	paths int
	// dashesMayBeValue says that "--" follows an option, which may take a value that the table omits.
	dashesMayBeValue bool
	// open says that a computed word may be any option.
	open bool
	// patterns says that a file name may look like an option.
	patterns bool
}

type option struct {
	name  string // with its dashes
	word  string // all of the word, if name is the first option of a cluster
	value Arg
	// doubtful says that the program may not take it for an option.
	doubtful bool
}

// maxOptions is how many options are told apart in clusters of letters. Any more may be any option.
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

// mayTakeValue says that a is an option about which r is silent. A row that lists values lists all
// the short options that take one.
func (r *row) mayTakeValue(a Arg) bool {
	long := r.words || strings.HasPrefix(a.Text, "--")
	return isOption(a) && !a.is("--") && !strings.Contains(a.Text, "=") && !r.knows(a.Text) && (long || r.values == "")
}

// mayEndInOption says that the last word that comes of args may be an option that takes a value.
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

func (r *row) read(args []Arg) call {
	if r.parse != nil {
		return r.parse(args)
	}
	return r.getopt(args)
}

func (r *row) getopt(args []Arg) call {
	var c call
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
			first, doubtful := len(c.options), c.open
			i += r.readOption(&c, a, args[i+1:])
			for j := first; j < len(c.options); j++ {
				c.options[j].doubtful = doubtful
			}
			continue
		case a.Glob:
			c.patterns = c.patterns || a.Text == ""
		case a.NoOption:
			// If it comes to nothing, an option can follow in place of the operand that ends them.
			c.open = c.open || a.Splits && r.ordered
		case a.Computed && (a.Text == "" || a.Splits && !r.ordered):
			c.open = true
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
func (r *row) readOption(c *call, a Arg, following []Arg) int {
	c.open = c.open || a.unbounded()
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
		// The word is read on its own. If it is a value instead, the words after it may change roles.
		last.value = Arg{Computed: true}
		c.open = c.open || r.judge != nil || next.is("--") || next.unbounded() ||
			r.takesValue(next.Text) && len(following) > 1 && following[1].startsWith("-") != No
		return 0
	}
	last.value = next
	if next.NoOption && next.Splits && len(following) == 1 {
		// No word follows that could become the value, but there may be operands after it.
		c.operands = append(c.operands, next)
		return 1
	}
	c.open = c.open || next.unbounded()
	return 1
}

func (r *row) readLong(c *call, a Arg) (wantsValue Match) {
	name, value, joined := strings.Cut(a.Text, "=")
	if a.Computed && !joined {
		c.open = true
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

func (r *row) readCluster(c *call, a Arg) (wantsValue Match) {
	word := a.Text
	for i := 1; i < len(word); i++ {
		if len(c.options) >= maxOptions {
			c.open = true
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
	c.open = c.open || a.Computed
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

// given says whether one of the options in list is written out.
func (c call) given(list string) Match {
	m := No
	for _, o := range c.options {
		m = max(m, o.among(list))
	}
	return m
}

// has is given, or Maybe where a computed word may be one of them.
func (c call) has(list string) Match {
	if c.open {
		return max(Maybe, c.given(list))
	}
	return c.given(list)
}

// keeps is given for options that make a call harmless, so it minds that --no-x takes --x back.
func (c call) keeps(list string) Match {
	m := c.given(list)
	if m != Yes {
		return m
	}
	if c.open {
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

// only says that c certainly holds no options but those in list.
func (c call) only(list string) bool {
	for _, o := range c.options {
		if !listed(list, o.name) {
			return false
		}
	}
	return !c.open
}

// moreThan says whether there are more than n operands.
func (c call) moreThan(n int) Match {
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

// span is the length of the start of s whose bytes all are ok.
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
