package hypervisortest

import "testing"

func TestMemorySatisfiesTheContract(t *testing.T) {
	memory := New()
	Contract(t, memory, memory.ByHand(), nil)
}
