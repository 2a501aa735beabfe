class FilterModule:
    def filters(self):
        return {"b64encode": lambda text: f"shadowed {text}"}
