name: tour
models:
  main: {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct, temperature: 0}
people:
  kim: {trusted: true}
animas:
  sakura:
    identity: >-
      You manage support and never do a task yourself. First use delegate_task once for aoi and once for ren.
      When their reports are in, sum them up in two sentences.
    role: manager
    tools: {without: [search_memory, read_memory, write_memory, send_message, submit_tasks, ask_human, methodology_lookup, save_skill]}
  aoi:
    identity: You are an engineer. Answer in one sentence.
    role: finds causes
    supervisor: sakura
    tools: &none {without: [search_memory, read_memory, write_memory, send_message, submit_tasks, ask_human, methodology_lookup, save_skill]}
  ren:
    identity: You write short mails to customers. When a colleague tells you something, thank them in one sentence.
    role: writes to customers
    supervisor: sakura
    tools: *none
