import {
  createOperator,
  type Explanation,
  type IgnoredCause,
  type Operator,
  type OperatorEvent,
  type OperatorOptions,
  type RequestTarget,
  type ResourceRef,
  type Step,
} from "@coxswain/core";
import ansible from "@coxswain/runner-ansible";
import handlers from "@coxswain/runner-js";
import { expectTypeOf, test } from "vitest";

declare const event: OperatorEvent;

test("an operator needs only watches and runners, and takes runners of different options", () => {
  expectTypeOf(
    createOperator({ watches: [], runners: [ansible, handlers], env: process.env }),
  ).toEqualTypeOf<Operator>();
  // @ts-expect-error: no runners
  createOperator({ watches: [] });
});

test("watches must be resolved, and durations are numbers", () => {
  expectTypeOf([{ version: "v1", kind: "Secret", handler: "h.ts" }]).not.toExtend<OperatorOptions["watches"]>();
  expectTypeOf<OperatorOptions["reconcilePeriod"]>().toEqualTypeOf<number | undefined>();
  expectTypeOf<OperatorOptions["shutdownTimeout"]>().toEqualTypeOf<number | undefined>();
});

test("an operator can be disposed of, and explains its resources", () => {
  expectTypeOf<Operator>().toExtend<AsyncDisposable>();
  expectTypeOf<Operator["explain"]>().returns.toEqualTypeOf<Explanation[]>();
});

test("an observer gets every event, and may be asynchronous", () => {
  createOperator({ watches: [], runners: [], observe: (heard) => expectTypeOf(heard).toEqualTypeOf<OperatorEvent>() });
  expectTypeOf(async (_: OperatorEvent) => {}).toExtend<OperatorOptions["observe"]>();
});

test("an event narrows by its type", () => {
  if (event.type === "run-ended") expectTypeOf(event.result).toEqualTypeOf<"succeeded" | "failed" | "cancelled">();
  if (event.type === "step-ended") expectTypeOf(event.step).toEqualTypeOf<Step>();
  if (event.type === "ignored") expectTypeOf(event.cause).toEqualTypeOf<IgnoredCause>();
  if (event.type === "api-call") expectTypeOf(event.target).toEqualTypeOf<RequestTarget | undefined>();
  expectTypeOf(event).not.toHaveProperty("result");
});

test("only an API call may be without a resource", () => {
  if (event.type === "api-call") expectTypeOf(event.resource).toEqualTypeOf<ResourceRef | undefined>();
  else expectTypeOf(event.resource).toEqualTypeOf<ResourceRef>();
});
