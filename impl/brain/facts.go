package brain

import "bridgecheck/model/protocol"

func (c *command) knownFacts(ids protocol.Set) refusal {
	for id := range ids.All() {
		if c.tx.Row(`SELECT 1 FROM brain_facts WHERE id = ?`, id) == nil {
			return refuse(protocol.CodeUnknownFact, "there is no fact %.80q", id)
		}
	}
	return nil
}

func (c *command) isValid(id string) bool {
	return c.tx.Row(`SELECT valid FROM brain_facts WHERE id = ?`, id).Bool(0)
}

// firstInvalid looks for a fact that is not valid among guards or premises.
func (c *command) firstInvalid(ids set) (id string, found bool) {
	for _, id := range ids.members(c.tx) {
		if !c.isValid(id) {
			return id, true
		}
	}
	return "", false
}

func (c *command) addClaim() refusal {
	premises := setOf(c.DependsOn)
	if known := c.fact(c.ID); known != nil {
		if known.agent != c.Agent || known.statement != c.Text || known.dependsOn != premises { // B1
			return refuse(protocol.CodeIDConflict, "fact %.80q was added with other details", c.ID)
		}
		return nil
	}
	if refused := c.knownFacts(c.DependsOn); refused != nil {
		return refused
	}
	if premise, invalid := c.firstInvalid(premises); invalid {
		return refuse(protocol.CodePremiseInvalid, "premise %.80q is invalid", premise)
	}
	c.saveFact(&fact{id: c.ID, agent: c.Agent, statement: c.Text, dependsOn: premises, valid: true})
	for premise := range c.DependsOn.All() {
		c.link(factDependents, premise, c.ID)
	}
	return nil
}

func (c *command) invalidateClaim() refusal {
	if refused := c.knownFacts(protocol.SetOf(c.ID)); refused != nil {
		return refused
	}
	var invalidated []string
	for level := []string{c.ID}; len(level) > 0; {
		var next []string
		for f := range each(level, c.fact) {
			if f.valid {
				f.valid = false
				c.saveFact(f)
				invalidated = append(invalidated, f.id)
				next = append(next, c.ids(`SELECT dependent FROM brain_fact_dependents WHERE id = ? ORDER BY dependent`, f.id)...)
			}
		}
		level = next
	}
	c.result.Invalidated = protocol.SetOf(invalidated...)
	return nil
}
