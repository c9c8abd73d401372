import type { JSX } from "preact";
import type { ReceiptView } from "../../../api/plans.js";
import { safeText } from "../../../core/safe-text.js";
import { durationText, numberText } from "../../format.js";
import { Card, Facts } from "../../parts/layout.js";
import { Badge } from "../../parts/marks.js";
import { Table, type Column } from "../../parts/table.js";
import { href } from "../../route.js";

const ROOTS: Column<ReceiptView["roots"][number]>[] = [
  { title: "Mutable root", cell: (root) => root.role },
  { title: "Path", kind: "long", cell: (root) => root.path },
  { title: "Filesystem", cell: (root) => root.filesystem },
  { title: "Backing", cell: (root) => root.backing },
  { title: "Evidence", cell: (root) => root.evidence },
];

const ADMISSIONS: Column<ReceiptView["admissions"][number]>[] = [
  { title: "Admitted in", kind: "long", cell: (one) => one.domain },
  { title: "Available inodes", kind: "number", cell: (one) => numberText(one.available_inodes) },
  { title: "Footprint", kind: "number", cell: (one) => numberText(one.footprint_inodes) },
  { title: "Margin", kind: "number", cell: (one) => numberText(one.margin_inodes) },
  { title: "Left", kind: "number", cell: (one) => numberText(one.left_inodes) },
];

const STEPS: Column<ReceiptView["steps"][number]>[] = [
  { title: "Step", kind: "long", cell: (step) => step.id },
  { title: "Outcome", cell: (step) => <Badge state={step.exit_code ? "failed" : "succeeded"} /> },
  { title: "Time", kind: "number", cell: (step) => durationText(step.duration_ms) },
  { title: "Peak inodes", kind: "number", cell: (step) => numberText(step.peak_inodes) },
];

export function ReceiptCard(receipt: ReceiptView): JSX.Element {
  const { roots, admissions, steps } = receipt;
  const facts = {
    Plan: <a href={href("plans")}>{safeText(receipt.plan)}</a>,
    "Its SHA-256": receipt.plan_sha256,
    Phase: receipt.phase_id,
    Placement: receipt.placement,
    Host: receipt.host,
    "Kept home": receipt.kept_home ?? null,
  };
  return (
    <Card title="Receipt" aside={<span class="muted">Verified before the first step</span>}>
      <Facts facts={facts} />
      {roots.length > 0 && <Table label="Mutable roots" columns={ROOTS} rows={roots} />}
      {admissions.length > 0 && <Table label="Admissions" columns={ADMISSIONS} rows={admissions} />}
      {steps.length > 0 && <Table label="Steps" columns={STEPS} rows={steps} />}
    </Card>
  );
}
