// Package protocol is the vocabulary that the model, the implementation and
// the invariants share: types, constants, codes and rule IDs. It decides
// nothing, so that a mistake in one of the three cannot hide in the others.
// Its only functions spell a value or handle a container, and a test keeps it so.
//
// Comments cite the rule IDs of docs/protocol.md.
package protocol
