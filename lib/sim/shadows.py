"""Draw a scene and its shadows in one pass, which in software takes about half of MuJoCo's time.

For each picture, MuJoCo draws a scene three times: without the light that casts shadows, into a shadow map,
and once more to add that light. Here MuJoCo still draws every geom, but through a shader that adds the light
at once, and all cameras of one moment share a shadow map. Only the render thread may use this module.
"""

import functools

import mujoco
import numpy as np
from OpenGL import GL
from OpenGL.GL import shaders

_FLAG, _GEOM = mujoco.mjtRndFlag, mujoco.mjtGeom
_DIRECTIONAL, _DECORATION = int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL), int(mujoco.mjtCatBit.mjCAT_DECOR)
_WITH_TEXTURE_COORDINATES = set(range(int(_GEOM.mjGEOM_BOX) + 1)) - {int(_GEOM.mjGEOM_HFIELD)}
_CAMERA_FIELDS = (
    *("pos", "forward", "up", "orthographic"),
    *(f"frustum_{name}" for name in ("bottom", "top", "center", "width", "near", "far")),
)
# A shader cannot ask whether MuJoCo has turned a texture on. So this is added to a geom's `specular`: once
# if its texture is projected along its z axis, and twice if it has texture coordinates.
_TEXTURED = 16
_SHADOW_OFFSET = (-1.5, -4.0)  # MuJoCo's glPolygonOffset, which keeps a surface from shading itself

_SHARED = """
varying vec4 in_shade;
varying vec3 sunlight, in_shadow_map;
varying vec2 in_texture;
"""
# OpenGL's standard lighting of a vertex, with the sun, the light that casts shadows, kept apart.
_VERTEX_SHADER = """
uniform mat4 camera_to_shadow_map;

void main() {
    vec4 position = gl_ModelViewMatrix * gl_Vertex;
    vec3 normal = normalize(gl_NormalMatrix * gl_Normal), to_camera = -normalize(position.xyz);
    float mapping = floor(gl_FrontMaterial.specular.r / TEXTURED);
    float specular = gl_FrontMaterial.specular.r - mapping * TEXTURED;
    vec3 others = gl_FrontMaterial.emission.rgb;
    for (int i = 0; i < LIGHTS; i++) {
        vec3 to_light = normalize(gl_LightSource[i].position.xyz), halfway = normalize(to_light + to_camera);
        float facing = max(dot(normal, to_light), 0.0);
        float gleam = sign(facing) * pow(max(dot(normal, halfway), 1e-9), gl_FrontMaterial.shininess);
        vec3 light = gl_Color.rgb * (gl_LightSource[i].ambient.rgb + facing * gl_LightSource[i].diffuse.rgb)
            + gleam * specular * gl_LightSource[i].specular.rgb;
        if (i == SUN) sunlight = min(light, 1.0);
        else others += light;
    }
    if (gl_Color.a < 0.995) {  // MuJoCo never shades glass
        others += sunlight;
        sunlight = vec3(0);
    }
    in_shade = vec4(min(others, 1.0), gl_Color.a);
    vec2 projected = vec2(dot(gl_ObjectPlaneS[0], gl_Vertex), dot(gl_ObjectPlaneT[0], gl_Vertex));
    in_texture = (gl_TextureMatrix[0] * vec4(mapping == 2.0 ? gl_MultiTexCoord0.st : projected, 0, 1)).st;
    in_shadow_map = (camera_to_shadow_map * position).xyz;
    gl_Position = ftransform();
}
"""
_FRAGMENT_SHADER = """
uniform sampler2D picture;
uniform sampler2DShadow shadow_map;

void main() {
    gl_FragColor = in_shade;
    gl_FragColor.rgb += sunlight * shadow2D(shadow_map, in_shadow_map).r;
    if (gl_FrontMaterial.specular.r >= TEXTURED) gl_FragColor *= texture2D(picture, in_texture);
}
"""


class Painter:
    """Draws one model's scene, and remembers what its shadow map shows."""

    def __init__(self, model: mujoco.MjModel, scene: mujoco.MjvScene, context: mujoco.MjrContext) -> None:
        self._scene, self._context = scene, context
        self._geoms, self._lights = scene.geoms, scene.lights  # MuJoCo builds these anew at each reading
        self._placements = [(geom.pos, geom.mat.ravel(), geom.size) for geom in self._geoms]
        self._mapped: object = None  # the light and the geoms that the shadow map shows
        has_flat_textures = (model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_2D)).all()
        # A GPU would gain nothing that matters.
        is_software = b"llvmpipe" in GL.glGetString(GL.GL_RENDERER)
        self._is_possible = is_software and context.shadowFBO and has_flat_textures

    def draw(self, viewport: mujoco.MjrRect) -> None:
        """Draw the scene as `mjv_updateScene` has just left it.

        One pass does if all lights are directional, just one casts shadows, and there is no mirror, sky or
        cube texture. Any other scene is left to MuJoCo.
        """
        geoms, lights = self._geoms[: self._scene.ngeom], self._lights[: self._scene.nlight]
        suns = [index for index, light in enumerate(lights) if light.castshadow]
        if (
            not self._is_possible
            or len(suns) != 1
            or any(light.type != _DIRECTIONAL for light in lights)
            or any(geom.reflectance > 0 or not 0 <= geom.specular < _TEXTURED for geom in geoms)
        ):
            self._mapped = None  # MuJoCo draws over it
            self._render(viewport)
            return
        camera = mujoco.mjv_averageCamera(*self._scene.camera)
        sun = _view_from(lights[suns[0]], camera, self._context.shadowClip)
        self._map_shadows(sun, camera)
        for geom in geoms:
            if geom.texid >= 0:
                has_coordinates = geom.texcoord or geom.type in _WITH_TEXTURE_COORDINATES
                geom.specular += _TEXTURED * (2 if has_coordinates else 1)
        GL.glUseProgram(program := _program(len(lights), suns[0]))
        try:
            to_map = _to_shadow_map(sun) @ np.linalg.inv(_to_world(sun)) @ _to_world(camera)
            GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, "camera_to_shadow_map"), 1, True, to_map)
            GL.glUniform1i(GL.glGetUniformLocation(program, "shadow_map"), 1)
            GL.glActiveTexture(GL.GL_TEXTURE1)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._context.shadowTex)
            GL.glActiveTexture(GL.GL_TEXTURE0)
            self.draw_without_shadows(viewport)  # the shader adds them
        finally:
            GL.glUseProgram(0)

    def draw_without_shadows(self, viewport: mujoco.MjrRect) -> None:
        """Draw the scene with every light shining everywhere, which is enough for its depths."""
        self._render(viewport, _FLAG.mjRND_SHADOW)

    def _map_shadows(self, sun: mujoco.MjvGLCamera, camera: mujoco.MjvGLCamera) -> None:
        """Draw the depths that the sun sees into the shadow map, unless nothing has moved."""
        scene, context = self._scene, self._context
        shapes, places = [], [sun.pos, sun.forward, scene.flexface.ravel(), scene.skinvert.ravel()]
        for geom, placement in zip(self._geoms[: scene.ngeom], self._placements, strict=False):
            casts = geom.castshadow and geom.category != _DECORATION
            geom.segid = 0 if casts else -1  # a picture of segments leaves out those with no id
            if casts:
                shapes.append((geom.type, geom.dataid))
                places += placement
        shown = (sun.frustum_near, sun.frustum_far, shapes, np.concatenate(places).tobytes())
        if shown == self._mapped:
            return
        # MuJoCo's map has an empty rim, one pixel wide, so that no shadow reaches beyond it. Drawing inside
        # the rim would make the driver clear the map pixel by pixel, so the rim is drawn too and then erased.
        size_px = context.shadowSize
        self._look_through(sun)
        for eye in scene.camera:
            eye.frustum_top *= size_px / (size_px - 2)
            eye.frustum_bottom = -eye.frustum_top
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, context.shadowFBO)
        GL.glEnable(GL.GL_POLYGON_OFFSET_FILL)
        GL.glPolygonOffset(*_SHADOW_OFFSET)
        try:
            # Faces that turn away from the sun count too, or light would leak through a robot's seams.
            self._render(mujoco.MjrRect(0, 0, size_px, size_px), _FLAG.mjRND_SEGMENT, _FLAG.mjRND_CULL_FACE)
            _erase_rim(size_px)
            self._mapped = shown
        finally:
            GL.glDisable(GL.GL_POLYGON_OFFSET_FILL)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
            self._look_through(camera)

    def _render(self, viewport: mujoco.MjrRect, *toggled: mujoco.mjtRndFlag) -> None:
        """Let MuJoCo draw the scene, with some of its flags switched to the opposite of their defaults."""
        flags, indices = self._scene.flags, [int(flag) for flag in toggled]
        flags[indices] ^= True
        try:
            mujoco.mjr_render(viewport, self._scene, self._context)
        finally:
            flags[indices] ^= True

    def _look_through(self, camera: mujoco.MjvGLCamera) -> None:
        for eye in self._scene.camera:
            for name in _CAMERA_FIELDS:
                setattr(eye, name, getattr(camera, name))


def _erase_rim(size_px: int) -> None:
    """Clear the outermost pixels of the square depth buffer that is being drawn."""
    GL.glEnable(GL.GL_SCISSOR_TEST)
    for at_px in (0, size_px - 1):
        for strip_px in ((at_px, 0, 1, size_px), (0, at_px, size_px, 1)):
            GL.glScissor(*strip_px)
            GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
    GL.glDisable(GL.GL_SCISSOR_TEST)


def _view_from(light: mujoco.MjvLight, camera: mujoco.MjvGLCamera, reach_m: float) -> mujoco.MjvGLCamera:
    """Return the parallel view along a light that MuJoCo's own shadow map has, turned the same way."""
    view = mujoco.MjvGLCamera()
    view.pos, view.forward = light.pos, light.dir / np.linalg.norm(light.dir)
    x, y, z = view.forward.tolist()
    up = np.array((0, -z, y) if y * y + z * z > 0.01 else (-z, 0, x))
    view.up = up / np.linalg.norm(up)
    view.orthographic, view.frustum_bottom, view.frustum_top = 1, -reach_m, reach_m
    view.frustum_near, view.frustum_far = camera.frustum_near, camera.frustum_far
    return view


def _to_world(camera: mujoco.MjvGLCamera) -> np.ndarray:
    """Return the 4 x 4 transform from a camera's frame, in which it looks along -z, to the world's."""
    columns = [np.cross(camera.forward, camera.up), camera.up, -camera.forward, camera.pos]
    return np.vstack([np.column_stack(columns), (0, 0, 0, 1)])


def _to_shadow_map(sun: mujoco.MjvGLCamera) -> np.ndarray:
    """Return the 4 x 4 transform from the sun's frame to the map's, in which all runs from 0 to 1."""
    width_m, depth_m = sun.frustum_top - sun.frustum_bottom, sun.frustum_far - sun.frustum_near
    transform = np.diag([1 / width_m, 1 / width_m, 1 / depth_m, 1])
    transform[:3, 3] = 0.5, 0.5, sun.frustum_far / depth_m  # the nearest depth is 1
    return transform


@functools.cache
def _program(lights: int, sun: int) -> int:
    """Compile the shaders for a number of lights, of which the one at index `sun` casts shadows."""
    head = (
        f"#version 120\n#define LIGHTS {lights}\n#define SUN {sun}\n#define TEXTURED {_TEXTURED}.0{_SHARED}"
    )
    vertex = shaders.compileShader(head + _VERTEX_SHADER, GL.GL_VERTEX_SHADER)
    fragment = shaders.compileShader(head + _FRAGMENT_SHADER, GL.GL_FRAGMENT_SHADER)
    return int(shaders.compileProgram(vertex, fragment, validate=False))
