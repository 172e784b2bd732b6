package program

import "strings"

// findValues are the tests and actions of find that take one argument, besides -newerXY.
const findValues = "-name -iname -path -ipath -wholename -iwholename -lname -ilname -regex -iregex -regextype " +
	"-type -xtype -size -perm -user -group -uid -gid -inum -links -samefile -fstype -context -used " +
	"-amin -cmin -mmin -atime -ctime -mtime -anewer -cnewer -maxdepth -mindepth -files0-from -D " +
	"-printf -fprint -fprint0 -fprintf -fls -cpio"

// parseFind parses find's expression, which "--" does not end, and skips the commands of -exec.
func parseFind(args []Arg) parsedArgs {
	var c parsedArgs
	for i := 0; i < len(args); i++ {
		a := args[i]
		switch {
		case a.NoOption:
			c.operands = append(c.operands, a)
		case a.unbounded(), a.Computed && (isOption(a) || a.Text == "" && !a.Glob):
			c.mayHoldAnyOption = true
		case !isOption(a):
			c.operands = append(c.operands, a)
		case listed("-exec -execdir -ok -okdir", a.Text):
			c.options = append(c.options, option{name: a.Text})
			i += c.passCommand(args[i+1:])
		default:
			o := option{name: a.Text}
			if i+1 < len(args) && (listed(findValues, a.Text) || strings.HasPrefix(a.Text, "-newer")) {
				i++
				o.value = args[i]
				if a.Text == "-fprintf" && i+1 < len(args) {
					i++
				}
				c.mayHoldAnyOption = c.mayHoldAnyOption || o.value.unbounded() || args[i].unbounded()
			}
			c.options = append(c.options, o)
		}
	}
	return c
}

// passCommand returns the length of the command that args start with, with its terminator.
func (c *parsedArgs) passCommand(args []Arg) int {
	mayHaveEnded := false
	for i, a := range args {
		if a.is(";") || a.is("+") && i > 0 && args[i-1].Text == "{}" {
			return i + 1
		}
		computed := a.Computed && !a.Glob && a.Text == ""
		c.mayHoldAnyOption = c.mayHoldAnyOption || a.unbounded() || mayHaveEnded && computed
		if mayHaveEnded && isOption(a) {
			c.options = append(c.options, option{name: a.Text, doubtful: true})
		}
		mayHaveEnded = mayHaveEnded || computed
	}
	return len(args)
}
