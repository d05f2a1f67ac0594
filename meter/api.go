package meter

import "path"

// API names a wire dialect.
type API string

// The measured APIs.
const (
	APIChat             API = "chat"
	APICompletions      API = "completions"
	APIResponses        API = "responses"
	APIMessages         API = "messages"
	APILlamaCppComplete API = "llamacpp_completion"
	APIOllamaChat       API = "ollama_chat"
	APIOllamaGenerate   API = "ollama_generate"
	APIEmbeddings       API = "embeddings"
	APIRerank           API = "rerank"
	APITranscription    API = "transcription"
	APISpeech           API = "speech"
)

// APIFor returns the API served at a URL path, and whether it is measured.
func APIFor(urlPath string) (API, bool) {
	switch path.Clean(urlPath) {
	case "/v1/chat/completions", "/chat/completions":
		return APIChat, true
	case "/v1/completions":
		return APICompletions, true
	case "/v1/responses", "/responses":
		return APIResponses, true
	case "/v1/messages":
		return APIMessages, true
	case "/completion", "/completions", "/infill":
		return APILlamaCppComplete, true
	case "/api/chat":
		return APIOllamaChat, true
	case "/api/generate":
		return APIOllamaGenerate, true
	case "/v1/embeddings", "/embeddings", "/embedding", "/api/embed", "/api/embeddings":
		return APIEmbeddings, true
	case "/rerank", "/v1/rerank", "/v2/rerank", "/reranking", "/v1/reranking", "/score", "/v1/score":
		return APIRerank, true
	case "/v1/audio/transcriptions", "/audio/transcriptions", "/v1/audio/translations":
		return APITranscription, true
	case "/v1/audio/speech":
		return APISpeech, true
	}
	return "", false
}

// Generates reports whether the API produces text token by token.
func (a API) Generates() bool {
	switch a {
	case APIEmbeddings, APIRerank, APITranscription, APISpeech:
		return false
	}
	return true
}

func (a API) streamsLines() bool { return a == APIOllamaChat || a == APIOllamaGenerate }

func (a API) dialect() dialect {
	switch a {
	case APIChat, APICompletions:
		return readChat
	case APIResponses:
		return readResponses
	case APIMessages:
		return readMessages
	case APILlamaCppComplete:
		return readLlamaCpp
	case APIOllamaChat, APIOllamaGenerate:
		return readOllama
	}
	return readUsageOnly
}
