package reports

import "slices"

// ruleView is a row of the matrix: all that checked one rule.
type ruleView struct {
	Rule
	Invariants, Scenarios, Searches []string
	Idle                            []string // Invariants of the rule that were never exercised.
	Broken                          bool
}

func (r ruleView) Checked() bool { return len(r.Invariants)+len(r.Scenarios)+len(r.Searches) > 0 }

// matrix is nil for a record of mutants, which does not say what the unbroken code was
// checked against, and for one whose invariants have nothing to do with the protocol.
func (r *Run) matrix() []ruleView {
	if r.Command == "mutants" || r.countProperties(func(p Property) bool { return len(p.Rules) > 0 || p.ID == modelID }) == 0 {
		return nil
	}
	// A scenario checks its rules through the replies that it expects. With those ignored, it is only a list of steps.
	compared := r.status(r.property(expectationsID)) != unexercised
	matrix := make([]ruleView, len(r.Rules))
	for i, rule := range r.Rules {
		row := &matrix[i]
		row.Rule = rule
		for _, property := range r.Properties {
			if !slices.Contains(property.Rules, rule.ID) {
				continue
			}
			broke := r.status(property) == violated
			// A divergence from the model does not say which of its many rules was broken.
			row.Broken = row.Broken || broke && property.ID != modelID
			if property.Exercised > 0 || broke {
				row.Invariants = append(row.Invariants, property.ID)
			} else {
				row.Idle = append(row.Idle, property.ID)
			}
		}
		for _, scenario := range r.Scenarios {
			if compared && slices.Contains(scenario.Rules, rule.ID) {
				row.Scenarios = append(row.Scenarios, scenario.Name)
			}
		}
		if r.Exploration != nil {
			for _, search := range r.Configurations {
				if search.Complete && r.Without == "" && slices.Contains(search.Rules, rule.ID) {
					row.Searches = append(row.Searches, search.Name)
				}
			}
		}
	}
	return matrix
}

func unchecked(matrix []ruleView) (ids []string) {
	for _, rule := range matrix {
		if !rule.Checked() {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// The properties that stand for the comparison with the model, and with the replies that a scenario expects.
const (
	modelID        = "model"
	expectationsID = "expected-replies"
)
