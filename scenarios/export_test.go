package scenarios

const (
	MaxBytes = maxBytes
	MaxSteps = maxSteps
)
