"""A plain checker of Sume items: load the file, measure each item. Usage: check-items.py ITEMS"""
import json
import sys

encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


def size(value):
    return len(encode(value).encode())


def faults(item):
    if not isinstance(item, dict):
        yield "not an object"
        return
    item_size = size(item)
    if item.keys().isdisjoint(("instruction", "input", "previous_run_id", "attachments")):
        yield "empty"
    if "input" in item:
        if not isinstance(item["input"], dict) or len(item["input"]) > 64:
            yield "input keys"
        elif item_size > 2_097_152 and size(item["input"]) > 2_097_152:
            yield "input size"
    if "output_schema" in item and "response_format" in item:
        yield "two schemas"
    cap = item.get("generation_spend_cap_usd")
    if cap is not None and not (isinstance(cap, (int, float)) and 0 < cap <= 500):
        yield "spend cap"
    if item_size > 4_194_304:
        yield "item size"


with open(sys.argv[1], encoding="utf-8") as file:
    items = json.load(file)
problems = [{"index": index, "code": fault} for index, item in enumerate(items) for fault in faults(item)]
print(json.dumps({"rows": len(items), "problems": problems}))
