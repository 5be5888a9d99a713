//! How an MTL block becomes the one material: from Phong's terms, or from Blender's use of the same statements.

use super::mtl::{Block, Map, Writer};
use super::pictures::Pictures;
use crate::scene::import::plain::default_material;
use crate::scene::{AlphaMode, Color, Material, Slot};

impl Block {
    /// The maps that [`Self::material`] needs.
    pub fn maps(&self) -> impl Iterator<Item = &Map> {
        self.map_names().into_iter().flatten().filter_map(|&name| self.maps.get(name)?.as_ref())
    }

    /// The statements for colour, opacity, roughness, metallic, emission, specular, sheen and normals.
    fn map_names(&self) -> [&'static [&'static str]; 8] {
        let (roughness, metallic): (&[_], &[_]) = match self.is_principled() {
            true => (&["map_pr", "map_ns"], &["map_pm", "map_refl", "refl"]),
            false => (&["map_pr"], &["map_pm"]),
        };
        let normals = &["norm", "map_kn", "map_bump", "bump"];
        [&["map_kd"], &["map_d"], roughness, metallic, &["map_ke"], &["map_ks"], &["map_ps"], normals]
    }

    pub fn material(&self, pictures: &mut Pictures, warnings: &mut Vec<String>) -> Result<Material, String> {
        let is_principled = self.is_principled();
        let mut material = if is_principled { self.principled() } else { self.phong() };
        let readable = |&name: &&str| self.maps.get(name)?.as_ref().filter(|map| pictures.has(map));
        let [color, opacity, roughness, metallic, emission, specular, sheen, bump] =
            self.map_names().map(|names| names.iter().find_map(readable));

        // A map multiplies its colour, but Maya and others write a black colour beside one. In Blender it replaces it.
        let lit = |key| self.values.get(key).copied().filter(|&color| color != Color::ZERO).unwrap_or(Color::ONE);
        if color.is_some() {
            material.color = if is_principled { Color::ONE } else { lit("kd").min(Color::ONE) };
        }
        if self.maps.contains_key("map_ke") {
            // Without its map, the whole surface would glow.
            material.emission = emission.map_or(Color::ZERO, |_| lit("ke"));
        }
        if opacity.is_some() {
            material.alpha_mode = AlphaMode::Blend;
        }
        for (map, value) in [
            (specular, &mut material.specular),
            (roughness, &mut material.roughness),
            (metallic, &mut material.metallic),
        ] {
            *value = if map.is_some() { 1.0 } else { *value };
        }
        if sheen.is_some() {
            material.sheen_color = Color::ONE;
        }
        material.normal_scale = bump.map_or(1.0, |bump| bump.options.strength);

        // One texture holds both colour and opacity, unless they are laid out differently.
        let apart = opacity.filter(|opacity| color.is_some_and(|color| color.layout() != opacity.layout()));
        let textures = [
            (Slot::Color, pictures.color(color, opacity.filter(|_| apart.is_none()))?),
            (Slot::Alpha, pictures.color(None, apart)?),
            (Slot::Emission, emission.map(|map| pictures.plain(map))),
            (Slot::Specular, pictures.specular_level(specular.filter(|_| is_principled))?),
            (Slot::SpecularColor, specular.filter(|_| !is_principled).map(|map| pictures.plain(map))),
            (Slot::SheenColor, sheen.map(|map| pictures.plain(map))),
            (Slot::MetallicRoughness, pictures.metallic_roughness(metallic, roughness)?),
            (Slot::Normal, bump.and_then(|map| pictures.normals(map, warnings))),
        ];
        material.textures = textures.into_iter().filter_map(|(slot, texture)| Some((slot, texture?))).collect();
        Ok(material)
    }

    /// Whether it holds Blender's Principled BSDF. Blender 2.7 wrote Phong terms under the same comment, with `Ni 1`.
    fn is_principled(&self) -> bool {
        self.writer == Writer::Blender || self.writer == Writer::OldBlender && self.ior().is_some()
    }

    /// Undoes Blender's exporter (`obj_export_mtl.cc`). Its `illum` only says whether there is metal or alpha.
    fn principled(&self) -> Material {
        let surface = self.surface();
        // `Ka` is the metallic value, but 1 for none. `illum 1`, which stands for no highlight, does not tell them apart.
        let metallic =
            self.share("ka").filter(|&ka| matches!(self.illumination(), 3 | 6) || self.illumination() == 1 && ka < 1.0);
        let roughness = self.number("ns").map(|exponent| 1.0 - (exponent / 1000.0).min(1.0).sqrt());
        let level = 2.0 * self.share("ks").unwrap_or(0.5);
        Material {
            color: self.color("kd").unwrap_or(Color::splat(0.8)),
            metallic: self.share("pm").or(metallic).unwrap_or(0.0),
            roughness: self.share("pr").or(roughness).unwrap_or(surface.roughness),
            specular: level.min(1.0),
            specular_color: Color::splat(level.max(1.0)),
            transmission: self.share("tf").unwrap_or(0.0),
            // It writes four times the coat's weight.
            clearcoat: self.number("pc").map_or(0.0, |coat| (coat / 4.0).min(1.0)),
            ..surface
        }
    }

    fn phong(&self) -> Material {
        let surface = self.surface();
        let (illumination, highlight) = (self.illumination(), self.color("ks"));
        let polish = self.share("pr").unwrap_or(0.0);
        if self.is_glass() {
            // Only 6 and 7 refract.
            let (color, solid) = (self.filter().unwrap_or(Color::ONE), matches!(illumination, 6 | 7));
            return Material { color, solid, roughness: polish, ..Material::glass(surface.ior) };
        }
        if let (3 | 5 | 8, Some(mirror)) = (illumination, highlight)
            && self.diffuses_under(0.1 * mirror.max_element())
        {
            return Material::metal(mirror, polish);
        }
        // The Phong exponent is 2 / alpha^2 - 2 (Walter et al. 2007, section 5.2), and alpha is roughness^2.
        let roughness = self.share("pr").or(self.number("ns").map(|exponent| (2.0 / (exponent + 2.0)).sqrt().sqrt()));
        // A dielectric's usual reflection is written as `Ks 0.5`.
        let specular = highlight.map(|highlight| (2.0 * highlight.max_element()).min(1.0));
        Material {
            roughness: roughness.unwrap_or(surface.roughness),
            specular: if illumination < 2 { 0.0 } else { specular.unwrap_or(f32::from(roughness.is_some())) },
            ..surface
        }
    }

    /// `illum` alone does not tell: Cinema 4D writes 7 for every material, and Maya 4, with `Tf 1 1 1` and `Ni 1`.
    fn is_glass(&self) -> bool {
        let is_painted =
            self.maps.contains_key("map_kd") || self.values.contains_key("kd") && !self.diffuses_under(0.1);
        let dissolves = self.share("d").is_some_and(|alpha| alpha < 1.0);
        match self.illumination() {
            _ if self.share("pm") > Some(0.0) => false,
            6 | 7 => !is_painted || dissolves || self.filter().is_some() || self.ior().is_some(),
            4 | 9 if is_painted || self.number("ni").is_some_and(|ior| ior <= 1.0) => false,
            4 | 9 => self.filter().is_some() || self.ior().is_some() && !dissolves,
            _ => false,
        }
    }

    /// What the statements mean to every writer.
    fn surface(&self) -> Material {
        let default = default_material(false);
        let alpha = self.share("d").unwrap_or(1.0);
        Material {
            color: self.color("kd").unwrap_or(default.color),
            alpha,
            alpha_mode: if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            metallic: self.share("pm").unwrap_or(0.0),
            ior: self.ior().unwrap_or(default.ior),
            clearcoat: self.share("pc").unwrap_or(0.0),
            clearcoat_roughness: self.share("pcr").unwrap_or(0.0),
            sheen_color: self.color("ps").unwrap_or_default(),
            sheen_roughness: 0.5,
            emission: self.values.get("ke").copied().unwrap_or_default(),
            emits_both_sides: true,
            ..default
        }
    }

    fn diffuses_under(&self, bound: f32) -> bool {
        self.color("kd").is_some_and(|diffuse| diffuse.max_element() < bound)
    }

    fn illumination(&self) -> u8 {
        self.number("illum").unwrap_or(2.0) as u8
    }

    /// Many exporters write an index of 1 or 0 when they have none.
    fn ior(&self) -> Option<f32> {
        self.number("ni").filter(|&ior| ior > 1.0)
    }

    fn filter(&self) -> Option<Color> {
        self.color("tf").filter(|&filter| filter != Color::ZERO)
    }

    fn color(&self, key: &str) -> Option<Color> {
        self.values.get(key).map(|color| color.min(Color::ONE))
    }

    fn number(&self, key: &str) -> Option<f32> {
        self.values.get(key).map(|values| values.x)
    }

    fn share(&self, key: &str) -> Option<f32> {
        self.color(key).map(|values| values.x)
    }
}
