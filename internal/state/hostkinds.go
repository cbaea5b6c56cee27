package state

// The kinds of change to the host itself.
const (
	KindUnit     Kind = "unit"
	KindProgram  Kind = "program"
	KindResolver Kind = "resolver"
	KindExposure Kind = "exposure"
	KindFirewall Kind = "firewall"
)
