package properties

import "bridgecheck/model/protocol"

// This file holds the invariants of every operation. The last three have no check here, since only the simulator sees what they judge.

var refusalChangesNothing = Invariant{ID: "refusal-changes-nothing", Rules: rules("Q2 L4 B1"),
	Promise: "What is refused changes nothing.",
	Premise: "An operation or a command is refused.",
	check: func(c *Checker) {
		// A replica that fails its check is refused, and yet loses its record.
		_, replica := c.Op.(*protocol.VerifyReplica)
		if c.exercisedIf((c.answered(protocol.Refused) || c.answered(protocol.Invalid)) && !replica) && c.StateChanged() {
			c.fail("%s was refused, yet changed the state", c.Op.Verb())
		}
		if c.exercisedIf(c.receipt != nil && c.receipt.Code != "") && (c.brainChanged || len(c.After.Events) != len(c.Before.Events)) {
			c.fail("the Brain refused job %q with %s, yet changed", c.receipt.JobID, c.receipt.Code)
		}
	},
}

var atomicOperation = Invariant{ID: "atomic-operation", Rules: rules("T3"), notInTick: true,
	Promise: "An operation makes all its changes in one transaction.",
	Premise: "An operation changes the state.",
	check: func(c *Checker) {
		// A step of the model cannot be split.
		if c.exercisedIf(c.StateChanged() && !c.OnModel) && c.ChangedEarlier {
			c.fail("one %s changed the state in two transactions", c.Op.Verb())
		}
	},
}

var noCrash = Invariant{ID: NoCrash, Rules: rules("T3"),
	Promise: "No operation panics, hangs, or fails unless a fault was injected.",
	Premise: "An operation runs.",
	given:   sameAsStrict, // See Operation.MayFail for the errors that this form allows.
}

var agreement = Invariant{ID: Agreement, notInTick: true,
	Promise: "The implementation gives the model's replies, and keeps the model's rows.",
	Premise: "An operation ends.",
}

// The written scenarios use every operation.
var expectations = Invariant{ID: Expectations, Needs: protocol.HasEverything,
	Promise: "A written scenario gets the replies that it expects.",
	Premise: "A step of a scenario states its reply.",
}
