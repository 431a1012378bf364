package protocol

// MaxMetadataBytes bounds metadata_json (H1).
const MaxMetadataBytes = 4096

// InstanceState is the state column of a heartbeat.
type InstanceState string

// The states of an instance.
const (
	Running InstanceState = "RUNNING"
	Ended   InstanceState = "ENDED"
)

// Beat starts, refreshes or ends an instance. It is the body of PUT /heartbeats/{instance}.
type Beat struct {
	Instance     string        `json:"instance_id"`
	Provider     string        `json:"provider_id"`
	Agent        string        `json:"brain_agent_id"`
	Workstream   string        `json:"workstream"`
	Capabilities string        `json:"capabilities_json"`
	State        InstanceState `json:"state"`
	Metadata     string        `json:"metadata_json"`
}

// Heartbeat is a row of agent_fabric_execution_heartbeats (H1).
type Heartbeat struct {
	Beat
	StartedAt   Time `json:"started_at"`
	HeartbeatAt Time `json:"heartbeat_at"`
	ExpiresAt   Time `json:"expires_at"`
}

// Unreported stands for a count that another program's fabric state does not have.
const Unreported = -1

// Fabric is the body of GET /fabric (H4). Empty lists are nil.
type Fabric struct {
	Capacity          int64          `json:"capacity"` // Agents that are recent, or have a live instance.
	RecentAgentCount  int64          `json:"recent_agent_count"`
	LiveInstanceCount int64          `json:"live_instance_count"`
	RecentAgents      []string       `json:"recent_agents,omitempty"`  // The first ListLimit, by ID.
	LiveInstances     []LiveInstance `json:"live_instances,omitempty"` // The first ListLimit, by ID.
	Cut               bool           `json:"cut"`                      // Whether either list leaves something out.
}

// LiveInstance is an instance as the fabric state lists it.
type LiveInstance struct {
	Instance  string `json:"instance_id"`
	Agent     string `json:"brain_agent_id"`
	ExpiresAt Time   `json:"expires_at"`
}
