package hypervisortest

import "testing"

func TestMemoryKeepsTheContract(t *testing.T) {
	memory := New()
	Contract(t, memory, memory.ByHand(), nil)
}
