"""The same happenings as each agent prints them, with only the keys that matter."""

import json

HANG = ["hang"]


class Claude:
    model = "default"
    key = "ANTHROPIC_API_KEY"

    def start(self, **more):
        return [{"type": "system", "subtype": "init", "session_id": "talk-1", **more}]

    def reply(self, block, **more):
        return [{"type": "assistant", "message": {"content": [block], **more}}]

    def say(self, text):
        return self.reply({"type": "text", "text": text})

    def run(self, command, output=""):
        result = {"type": "user", "message": {"content": [{"type": "tool_result", "content": output}]}}
        return [*self.reply({"type": "tool_use", "name": "Bash", "input": {"command": command}}), result]

    def edit(self, path):
        return self.reply({"type": "tool_use", "name": "Write", "input": {"file_path": path}})

    def answer(self, value, **more):
        return [{"type": "result", "structured_output": value, **more}]

    def end(self, text):
        return [*self.say(text), {"type": "result", "is_error": False, "result": text}]

    def fail(self, text, **more):
        return [
            {"type": "result", "subtype": "success", "is_error": True, "result": text, **more},
            ["exit", 1],
        ]

    def retry(self, status=529):
        return [{"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": status}]

    def quota(self, **info):
        return [{"type": "rate_limit_event", "rate_limit_info": info}]


class Codex:
    model = "codex"
    key = "OPENAI_API_KEY"

    def start(self):
        return [{"type": "thread.started", "thread_id": "talk-1"}]

    def say(self, text):
        return [{"type": "item.completed", "item": {"type": "agent_message", "text": text}}]

    def run(self, command, output=""):
        item = {"id": command, "type": "command_execution", "command": f"/bin/bash -c '{command}'"}
        done = {**item, "aggregated_output": output, "status": "completed"}
        return [{"type": "item.started", "item": item}, {"type": "item.completed", "item": done}]

    def edit(self, path):
        return [{"type": "item.completed", "item": {"type": "file_change", "changes": [{"path": path}]}}]

    def answer(self, value):
        return self.end(json.dumps(value))

    def end(self, text):
        return [*self.say(text), {"type": "turn.completed"}]

    def fail(self, text):
        error = {"message": text}
        return [{"type": "error", **error}, {"type": "turn.failed", "error": error}, ["exit", 1]]

    def retry(self):
        return [{"type": "error", "message": "Reconnecting... 2/5 (the server hung up)"}]
