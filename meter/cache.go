package meter

// CacheVerdict says why the prefix cache served a request as it did. It comes
// from comparing the prompt with earlier ones, with the engine's hit as the judge.
type CacheVerdict struct {
	Cause CacheCause `json:"cause"`
	// Predicted marks a verdict from the prompts alone, where the engine reported no hit or miss.
	Predicted bool `json:"predicted"`
	// PreviousID is the earlier request that the prompt has most in common with.
	PreviousID *string `json:"previous_id"`

	// Part is where the prompt departs from that one: "tools", "system", "user",
	// "assistant" or "tool"; or "settings"; or "cache_controls" if it asked not to be cached;
	// or "block" if the prefix is too short for the engine to keep.
	Part *string `json:"part"`
	// Message counts from 0, a system prompt included.
	Message *int `json:"message"`
	// Offset is in bytes of that part's text. The change is within the 64 that follow.
	Offset *int `json:"offset"`

	// LostTokens were processed again, which took LostMS.
	LostTokens *int     `json:"lost_tokens"`
	LostMS     *float64 `json:"lost_ms"`
	// IdleMS and OthersTokens are the evidence for [CauseNotReused]: how long the
	// prefix lay unused, and how many tokens other requests added meanwhile.
	IdleMS       *float64 `json:"idle_ms"`
	OthersTokens *int     `json:"others_tokens"`

	// The prompt begins with about SharedTokens of the request SharedID.
	SharedID     *string `json:"shared_id"`
	SharedTokens *int    `json:"shared_tokens"`
}

// CacheCause names why a prompt was or was not served from the cache.
type CacheCause string

// The causes.
const (
	CauseHit              CacheCause = "hit"
	CauseFirstSeen        CacheCause = "first_seen"
	CauseSystemChanged    CacheCause = "system_changed"
	CauseToolsChanged     CacheCause = "tools_changed"
	CauseHistoryEdited    CacheCause = "history_edited"
	CauseHistoryTruncated CacheCause = "history_truncated"
	CauseReasoningDropped CacheCause = "reasoning_dropped"
	CauseSettingsChanged  CacheCause = "settings_changed"
	CauseNotReused        CacheCause = "not_reused" // the prefix was the same, but the engine did not use it
	CauseUnknown          CacheCause = "unknown"
)
