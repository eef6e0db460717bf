"""From data to a controller that is proven to stabilise every plant of a 95% confidence region.

Needs python-control: pip install ".[control]".
"""

import control
import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import setregions as sr

N, DT, TRUTH = 60, 0.1, (0.2, 0.5, 0.3)

rng = np.random.default_rng(0)
u = rng.normal(size=N)
y = lfilter([0.0, *TRUTH], [1.0], u) + rng.laplace(scale=0.2, size=N)

region = sr.SPS(sr.FIR(u, y, nb=3, dt=DT), confidence=0.95, rng=1)
plants = sr.PlantSet(region)
nominal, weight = plants.nominal, plants.weight(2, kind="additive")
print(region.bounds(), end="\n\n")

# Integral control. By the small-gain theorem, a loop that is stable on the estimate stays so on
# every member if |W·K·S| < 1. Take the highest gain that keeps this peak under a quarter.
omega = np.geomspace(0.01, 0.999, 200) * np.pi / DT
integrator = control.tf([1.0, 0.0], [1.0, -1.0], DT)
critical = control.margin(integrator * nominal)[0]


def small_gain(controller: control.TransferFunction) -> np.ndarray:
    return (weight * control.feedback(controller, nominal)).frequency_response(omega).magnitude


gains = critical * np.linspace(0.05, 0.95, 19)
robust = max(gain for gain in gains if small_gain(gain * integrator).max() < 0.25) * integrator
hasty = 0.8 * critical * integrator

for name, controller in {"robust": robust, "hasty": hasty}.items():
    radius = np.abs(control.feedback(controller * nominal).poles()).max()
    print(f"The {name} design has pole radius {radius:.3f} on the estimate.")
    print(plants.stabilized_by(controller), end="\n\n")
witness = plants.stabilized_by(hasty).witness
failing = control.tf(witness, [1.0, 0.0, 0.0, 0.0], DT)
print(f"Robust design: peak sensitivity at most {plants.worst_sensitivity(robust).outer[0, 1]:.2f}")

BLUE, ORANGE, BAND = "#08519c", "#d94801", "#c6dbef"
plt.rcParams.update({"font.family": "STIXGeneral", "mathtext.fontset": "stix", "pdf.fonttype": 42})
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(9.0, 2.9), layout="constrained")

envelope = plants.envelope(omega)
left.fill_between(omega, *envelope.gain.T, color=BAND, label="all members")
left.plot(omega, np.abs(envelope.nominal), color="black", lw=1.0, label="estimate $G_0$")
left.plot(omega, envelope.radius, color=BLUE, lw=1.0, label="largest $|G - G_0|$")
left.plot(omega, weight.frequency_response(omega).magnitude, "k--", lw=1.0, label="weight $W$")
left.set(title="(a) Plant set", ylabel="gain", ylim=(0.0, 1.45))

middle.plot(omega, small_gain(robust), color=BLUE, lw=1.2, label="robust design")
middle.plot(omega, small_gain(hasty), "--", color=ORANGE, lw=1.2, label="hasty design")
middle.axhline(1.0, color="gray", lw=0.6)
middle.set(title="(b) Small-gain test", ylabel="$|WKS|$", yscale="log")
for ax in left, middle:
    ax.set(xscale="log", xlabel="frequency (rad/s)")

time = DT * np.arange(41)
for controller, plant, style, color, label in [
    (hasty, failing, "-", ORANGE, "hasty, on the witness"),
    (hasty, nominal, ":", "black", "hasty, on the estimate"),
    (robust, failing, "-", BLUE, "robust, on the witness"),
]:
    step = control.step_response(control.feedback(controller * plant), time)
    right.plot(time, step.outputs, style, color=color, lw=1.0, label=label)
right.set(title="(c) Closed-loop step", xlabel="time (s)", ylabel="output", ylim=(-0.7, 3.7))

for ax, columns in (left, 2), (middle, 1), (right, 1):
    ax.tick_params(which="both", direction="in", top=True, right=True)
    ax.margins(x=0.0)
    ax.legend(loc="upper left", ncols=columns, frameon=False, fontsize="small", columnspacing=1)
figure.savefig("robust_design.pdf")
figure.savefig("robust_design.png", dpi=110)
