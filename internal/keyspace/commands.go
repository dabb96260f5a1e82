package keyspace

var lengthCommands = [TypeCount]string{
	TypeString: "strlen", TypeList: "llen", TypeSet: "scard", TypeZSet: "zcard", TypeHash: "hlen", TypeStream: "xlen", TypeArray: "arcount",
}

// LengthCommand names, in lower case, the command that tells the length of a key
// of this type. It is empty for a type that has none.
func (t Type) LengthCommand() string { return lengthCommands[t] }
